// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The join protocol, the lock, and the rules for several callers of one drain. */
#include "unit.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/timer.h"
#include "join/lock.h"
#include "join/merge.h"
#include "join/peer.h"
#include "join/wire.h"
#include "options/rules.h"

#define ALL_PRIVILEGES (2 * PRIVILEGE_WRITE_CGROUP - 1)

static struct drain_request request_for(enum verb verb, enum option_id id, const char *text)
{
	struct drain_request request = { .options = { .verb = verb, .directory = "/srv" },
					 .has_env = true,
					 .env.privileges = ALL_PRIVILEGES };

	if (text)
		assert_int_equal(options_set(&request.options, id, text), 0);
	assert_int_equal(options_complete(&request.options), 0);
	return request;
}

#define PLAIN(verb) request_for(VERB_##verb, 0, NULL)
#define WITH(verb, id, text) request_for(VERB_##verb, OPTION_##id, text)

static int line_decode(struct drain_request *request, const char *line, uint64_t now_ns)
{
	AUTO_JSON struct json_object *message = json_tokener_parse(line);

	return request_decode(request, message, now_ns);
}

TEST(a_request_survives_the_wire_and_another_clock)
{
	struct drain_request sent = WITH(STOP, BUSY_FILE, "b\xff");
	AUTO(request_release) struct drain_request got = {};
	AUTO_JSON struct json_object *message = NULL;

	options_set(&sent.options, OPTION_BUSY_FILE, "second");
	options_set(&sent.options, OPTION_TIMEOUT, "1m");
	sent.options.directory = "/caf\xe9\n";
	sent.options.pause = PAUSE_IF_CUTTING;
	sent.asked_ns = 100;
	sent.sole_victim = -1;
	sent.was_signalled = sent.is_withdrawn = true;
	sent.env = (struct exec_env){ 1, 2, 3, 4, 5, 6, 7 };
	message = request_encode(&sent, 130);
	assert_null(strchr(json_line(message), '\n'));

	assert_int_equal(line_decode(&got, json_line(message), 1030), 0);
	assert_int_equal(got.asked_ns, 1000);
	assert_int_equal(got.options.timeout_ns, 60 * SECOND_NS);
	assert_int_equal(got.options.pause, PAUSE_IF_CUTTING);
	assert_string_equal(got.options.directory, "/caf\xe9\n");
	assert_int_equal(got.options.listed_count, 2);
	assert_string_equal(got.options.listed[0].text, "b\xff");
	assert_int_equal(got.sole_victim, -1);
	assert_true(got.was_signalled && got.is_withdrawn && got.has_env && !got.cut_work);
	assert_memory_equal(&got.env, &sent.env, sizeof(got.env));
}

TEST(a_released_request_has_no_environment)
{
	AUTO(request_release) struct drain_request got = {};

	assert_int_equal(line_decode(&got,
				     "{\"version\":1,\"verb\":\"stop\",\"waited_ns\":99,"
				     "\"options\":{\"now\":\"\",\"ignore-port\":[\"1\",\"2\"]}}",
				     50),
			 0);
	assert_true(got.options.now && !got.has_env && !got.sole_victim);
	assert_int_equal(got.options.listed_count, 2);
	assert_int_equal(got.asked_ns, 0);
}

TEST(a_request_that_is_not_understood_is_refused)
{
	static const char *const cases[][2] = {
		{ "{\"version\":2,\"verb\":\"stop\",\"options\":{}}", "another version" },
		{ "{\"version\":1,\"verb\":\"melt\",\"options\":{}}", "another version" },
		{ "{\"version\":1,\"verb\":\"stop\",\"options\":[]}", "another version" },
		{ "[1]", "another version" },
		{ "{\"version\":1,\"verb\":\"stop\",\"options\":{\"new\":\"\"}}", "know --new" },
		{ "{\"version\":1,\"verb\":\"stop\",\"options\":{\"settle\":null}}", "--settle" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(request_release) struct drain_request got = {};

		assert_true(line_decode(&got, cases[i][0], 0) < 0);
		assert_non_null(strstr(failure_text(), cases[i][1]));
	}
}

struct inbox {
	struct wire *wire;
	struct string received;
};

static void on_message(void *context, struct json_object *message)
{
	struct inbox *inbox = context;

	inbox->received = string_format("%s%s;", inbox->received.text,
					message ? json_text(message, "note") : "hangup");
	if (!message)
		wire_free(&inbox->wire);
}

TEST(a_wire_delivers_whole_lines_and_then_the_hangup)
{
	static const char rest[] = "te\":\"b\"}\nrubbish\n{\"note\":\"c\"}\n{\"note\":\"torn";
	AUTO(loop_release) struct event_base *loop = loop_new();
	AUTO_JSON struct json_object *message = json_new();
	struct inbox inbox = {};
	struct wire *sender;
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	inbox.wire = wire_new(loop, pair[0], on_message, &inbox);
	sender = wire_new(loop, pair[1], NULL, NULL);
	assert_int_equal(wire_peer(inbox.wire), getpid());
	json_set_text(message, "note", "a");
	wire_send(sender, message);
	assert_int_equal(wire_detach(&sender), pair[1]);
	assert_int_equal(write(pair[1], "{\"no", 4), 4);
	event_base_loop(loop, EVLOOP_NONBLOCK);
	assert_string_equal(inbox.received.text, "a;");

	assert_int_equal(write(pair[1], rest, strlen(rest)), strlen(rest));
	close(pair[1]);
	event_base_dispatch(loop);
	assert_string_equal(inbox.received.text, "a;b;c;hangup;");
}

static struct merged merge(const struct drain_report *report, const struct drain_request **list)
{
	struct drain_requests requests = { .items = list };

	while (list[requests.count])
		requests.count++;
	return requests_merge(&requests, report);
}

#define MERGE(report, ...) merge(report, (const struct drain_request *[]){ __VA_ARGS__, NULL })

TEST(the_strongest_request_wins_and_the_earliest_among_equals)
{
	struct drain_request wait = PLAIN(WAIT), suspend = PLAIN(SUSPEND), stop = PLAIN(STOP);
	struct drain_request run = PLAIN(RUN), now = WITH(STOP, NOW, "");
	struct drain_report report = {};

	assert_ptr_equal(MERGE(&report, &wait).in_force, &wait);
	assert_ptr_equal(MERGE(&report, &wait, &suspend).in_force, &suspend);
	assert_ptr_equal(MERGE(&report, &wait, &stop, &suspend, &run).in_force, &stop);
	assert_ptr_equal(MERGE(&report, &run, &stop).in_force, &run);
	assert_ptr_equal(MERGE(&report, &stop, &now).in_force, &now);
	assert_null(MERGE(&report, &wait, &stop).successor);
}

TEST(a_stronger_request_that_the_leader_cannot_run_gets_the_lead)
{
	struct drain_request wait = PLAIN(WAIT), suspend = PLAIN(SUSPEND), stop = PLAIN(STOP);
	struct drain_report report = { .options = &wait.options };
	struct merged merged;

	wait.env.privileges &= ~PRIVILEGE_KILL;
	merged = MERGE(&report, &wait, &stop, &suspend);
	assert_ptr_equal(merged.successor, &stop);
	assert_ptr_equal(merged.in_force, &suspend);

	stop.has_env = false;
	merged = MERGE(&report, &wait, &stop);
	assert_null(merged.successor);
	assert_ptr_equal(merged.in_force, &stop);
}

TEST(a_stop_that_is_under_way_keeps_the_lead)
{
	struct drain_request stop = PLAIN(STOP), second = PLAIN(STOP), now = WITH(STOP, NOW, "");
	struct drain_request wait = PLAIN(WAIT);
	struct drain_report report = { .options = &stop.options };

	second.env.pid_ns = now.env.pid_ns = 1;
	assert_null(MERGE(&report, &stop, &second).successor);
	assert_ptr_equal(MERGE(&report, &stop, &now).in_force, &now);
	assert_ptr_equal(MERGE(&report, &wait, &second).successor, &second);
	report.signal = SIGTERM;
	assert_ptr_equal(MERGE(&report, &wait, &second).in_force, &second);
}

TEST(a_successor_waits_for_the_earlier_requests_that_it_does_not_ignore)
{
	struct snapshot seen = { .taken_ns = 100, .blocker_count = 1 };
	struct drain_request lax = WITH(STOP, IGNORE_PORT, "80");
	struct rules rules;

	seen.blockers[0] =
		(struct found_work){ .kind = WORK_RESPONSE, .age_ns = 30, .local.port = 81 };
	assert_int_equal(rules_build(&rules, &lax.options), 0);
	assert_true(successor_must_wait(&seen, &rules, 70));
	assert_false(successor_must_wait(&seen, &rules, 69));
	seen.blockers[0].local.port = 80;
	assert_false(successor_must_wait(&seen, &rules, 70));
	seen.blockers[0] = (struct found_work){ .kind = WORK_BUSY_FILE, .age_ns = 30 };
	assert_false(successor_must_wait(&seen, &rules, 70));
}

static bool covers(struct exec_env leader, struct drain_request request)
{
	return exec_env_covers(&leader, &request.env, &request.options);
}

TEST(a_leader_needs_each_privilege_that_the_caller_has)
{
	for (uint64_t privilege = 1; privilege <= ALL_PRIVILEGES; privilege <<= 1) {
		struct exec_env lacking = { .privileges = ALL_PRIVILEGES & ~privilege };
		struct drain_request stop = PLAIN(STOP);

		assert_false(covers(lacking, stop));
		assert_int_equal(covers(lacking, PLAIN(SUSPEND)), privilege == PRIVILEGE_KILL);
		stop.env = lacking;
		assert_true(covers(lacking, stop));
		assert_true(covers((struct exec_env){ .privileges = ALL_PRIVILEGES }, stop));
	}
}

TEST(a_namespace_matters_only_to_a_request_that_uses_its_names)
{
	const struct exec_env apart[] = { { ALL_PRIVILEGES, .mount_ns = 1 },
					  { ALL_PRIVILEGES, .cgroup_ns = 1 },
					  { ALL_PRIVILEGES, .root_inode = 1 },
					  { ALL_PRIVILEGES, .root_device = 1 } };
	struct drain_request confined = PLAIN(STOP);

	for (size_t i = 0; i < ARRAY_SIZE(apart); i++) {
		assert_true(covers(apart[i], PLAIN(STOP)));
		assert_false(covers(apart[i], WITH(STOP, BUSY_FILE, "busy")));
		assert_false(covers(apart[i], WITH(STOP, UNIT, "web")));
		assert_false(covers(apart[i], WITH(STOP, ON_TIMEOUT, "leave")));
		assert_false(covers(apart[i], PLAIN(SUSPEND)));
	}
	assert_false(covers((struct exec_env){ ALL_PRIVILEGES, .pid_ns = 1 }, PLAIN(STOP)));
	assert_true(covers((struct exec_env){ ALL_PRIVILEGES, .pid_ns = 1 }, PLAIN(SUSPEND)));
	assert_true(covers((struct exec_env){ ALL_PRIVILEGES, .net_ns = 1 }, PLAIN(STOP)));
	confined.env.privileges &= ~PRIVILEGE_SYS_ADMIN;
	assert_false(covers((struct exec_env){ confined.env.privileges, .net_ns = 1 }, confined));
}

TEST(a_path_that_depends_on_the_process_is_never_left_to_the_leader)
{
	struct drain_request relative = WITH(STOP, BUSY_FILE, "busy");

	assert_true(covers(relative.env, relative));
	relative.options.directory = NULL;
	assert_false(covers(relative.env, relative));
	assert_false(covers(relative.env, WITH(STOP, BUSY_FILE, "/proc/self/cwd/busy")));
	assert_false(covers(relative.env, WITH(STOP, BUSY_FILE, "/dev/fd/3")));
}

TEST(pids_from_our_namespace_stay_and_those_from_a_hidden_one_are_dropped)
{
	assert_int_equal(peer_translate_pid(getpid(), 42, NULL), 42);
	assert_int_equal(peer_translate_pid(0, 42, NULL), 0);
}

TEST(only_a_wait_leaves_a_drain_early)
{
	struct drain_request wait = WITH(WAIT, MIN_WAIT, "2s"), stop = PLAIN(STOP);
	struct drain_report report = { .paused = PAUSED_DRAINED };

	assert_false(joiner_is_overdue(&wait, wait.options.timeout_ns - 1));
	assert_true(joiner_is_overdue(&wait, wait.options.timeout_ns));
	assert_false(joiner_is_overdue(&stop, FOREVER));

	assert_false(joiner_is_served(&wait, &report, SECOND_NS));
	assert_true(joiner_is_served(&wait, &report, 2 * SECOND_NS));
	assert_false(joiner_is_served(&stop, &report, 2 * SECOND_NS));
	report.seen.incomplete = "it failed";
	assert_false(joiner_is_served(&wait, &report, 2 * SECOND_NS));
}

TEST(a_silent_leader_is_given_up_on_at_the_callers_own_timeout)
{
	struct drain_request wait = WITH(WAIT, TIMEOUT, "10s"), stop = WITH(STOP, TIMEOUT, "1h");

	assert_int_equal(joiner_give_up_ns(&wait, 0), 10 * SECOND_NS);
	assert_int_equal(joiner_give_up_ns(&wait, 9 * SECOND_NS), 11 * SECOND_NS);
	assert_int_equal(joiner_give_up_ns(&stop, 0), 30 * SECOND_NS);
	stop.is_withdrawn = true;
	assert_int_equal(joiner_give_up_ns(&stop, 0), 3 * SECOND_NS);
}

TEST(a_lock_has_one_holder_who_can_be_replaced)
{
	int first = lock_take(7), second;

	assert_true(first >= 0 && lock_is_held(7) && !lock_was_replaced(first));
	assert_int_equal(lock_take(7), -EAGAIN);
	second = lock_replace(7);
	assert_true(lock_was_replaced(first) && !lock_was_replaced(second));
	lock_release(7, &first);
	assert_int_equal(lock_take(7), -EAGAIN);
	lock_release(7, &second);
	assert_false(lock_is_held(7));
}

TEST(a_shorter_lock_note_hides_the_one_before)
{
	struct drain_request wait = WITH(WAIT, REASON, "a reason that makes the note longer");
	struct drain_request stop = PLAIN(STOP);
	struct drain_report report = { .cgroup = "/web", .options = &wait.options };
	AUTO(service_status_free) struct service_status status = {};
	int fd = lock_take(8);

	assert_false(lock_peek(8, &status));
	lock_describe(fd, getpid(), &report, 0);
	report.options = &stop.options;
	report.left_ns = FOREVER;
	lock_describe(fd, getpid(), &report, 0);
	assert_true(lock_peek(8, &status));
	assert_int_equal(status.verb, VERB_STOP);
	assert_int_equal(status.pid, getpid());
	assert_int_equal(status.left_ns, FOREVER);
	assert_null(status.reason);
	lock_release(8, &fd);
}

TEST(a_lock_note_gives_its_times_from_now)
{
	AUTO_JSON struct json_object *note =
		json_tokener_parse("{\"pid\":9,\"cgroup\":\"/web\",\"verb\":\"stop\","
				   "\"reason\":\"upgrade\",\"began_ns\":100,\"deadline_ns\":400}");
	AUTO(service_status_free) struct service_status status = {};

	assert_true(lock_note_parse(note, &status, 150));
	assert_int_equal(status.for_ns, 50);
	assert_int_equal(status.left_ns, 250);
	assert_string_equal(status.reason, "upgrade");
	assert_string_equal(status.cgroup.text, "/web");
}

static char state_dir[] = "/tmp/ebbtide-unit-XXXXXX";

static int state_dir_create(void **state)
{
	(void)state;
	return mkdtemp(state_dir) ? setenv("EBBTIDE_STATE_DIR", state_dir, 1) : -1;
}

static int state_dir_remove(void **state)
{
	(void)state;
	return rmdir(state_dir);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_survives_the_wire_and_another_clock),
		cmocka_unit_test(a_released_request_has_no_environment),
		cmocka_unit_test(a_request_that_is_not_understood_is_refused),
		cmocka_unit_test(a_wire_delivers_whole_lines_and_then_the_hangup),
		cmocka_unit_test(the_strongest_request_wins_and_the_earliest_among_equals),
		cmocka_unit_test(a_stronger_request_that_the_leader_cannot_run_gets_the_lead),
		cmocka_unit_test(a_stop_that_is_under_way_keeps_the_lead),
		cmocka_unit_test(
			a_successor_waits_for_the_earlier_requests_that_it_does_not_ignore),
		cmocka_unit_test(a_leader_needs_each_privilege_that_the_caller_has),
		cmocka_unit_test(a_namespace_matters_only_to_a_request_that_uses_its_names),
		cmocka_unit_test(a_path_that_depends_on_the_process_is_never_left_to_the_leader),
		cmocka_unit_test(
			pids_from_our_namespace_stay_and_those_from_a_hidden_one_are_dropped),
		cmocka_unit_test(only_a_wait_leaves_a_drain_early),
		cmocka_unit_test(a_silent_leader_is_given_up_on_at_the_callers_own_timeout),
		cmocka_unit_test(a_lock_has_one_holder_who_can_be_replaced),
		cmocka_unit_test(a_shorter_lock_note_hides_the_one_before),
		cmocka_unit_test(a_lock_note_gives_its_times_from_now),
	};

	return cmocka_run_group_tests(tests, state_dir_create, state_dir_remove);
}
