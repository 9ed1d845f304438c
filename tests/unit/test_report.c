// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <arpa/inet.h>
#include <signal.h>
#include <sys/syscall.h>

#include "unit.h"

#include "report/json.h"
#include "report/plain.h"
#include "report/words.h"

static const struct options stop = { .verb = VERB_STOP, .reason = "new\nbuild\xff" };

static struct drain_report two_requests(void)
{
	struct drain_report report = {
		.cgroup = "/shop/web",
		.options = &stop,
		.elapsed_ns = 5 * SECOND_NS,
		.left_ns = 25 * SECOND_NS,
		.seen.counts = { .work[WORK_REQUEST] = 2, .blind[BLIND_TCP] = 3, .connections = 9 },
	};

	snapshot_add_blocker(&report.seen, &(struct found_work){
						   .age_ns = 7100 * MS_NS,
						   .count = 1,
						   .peer = endpoint_v4(htonl(0x0a000007), 51234),
						   .local.port = 8080,
					   });
	return report;
}

TEST(progress_names_the_oldest_request)
{
	struct drain_report report = two_requests();
	AUTO_FREE char *line = plain_event(EVENT_PROGRESS, &report);

	assert_string_equal(line, "still waiting after 5s (25s left): 2 requests, "
				  "oldest 10.0.0.7:51234 -> :8080 for 7.1s");
}

TEST(a_kill_names_the_signal_that_was_outlived)
{
	struct process helper = { .pid = 42, .comm = "tail", .signal = SIGTERM };
	struct process_list left = { .items = &helper, .count = 1 };
	struct drain_report report = { .signal = SIGINT, .awaited = left, .killed = left };
	AUTO_FREE char *line = plain_event(EVENT_KILLED, &report);

	assert_string_equal(line, "SIGTERM was not enough: killing tail[42]");
}

TEST(an_ending_has_the_promised_keys)
{
	struct drain_report report = two_requests();
	struct process killed = { .pid = 42, .comm = "a\"b" };
	AUTO_JSON struct json_object *json = NULL;

	report.outcome = OUTCOME_FORCED;
	report.timed_out = true;
	report.killed = (struct process_list){ .items = &killed, .count = 1 };
	json = json_ending(&report);
	assert_contains(json_line(json), "\"outcome\":\"forced\",\"timed_out\":true,"
					 "\"reason\":\"new\\nbuild\\\\xff\",\"elapsed_ms\":5000,");
	assert_contains(json_line(json), "\"cut\":[{\"kind\":\"request\","
					 "\"who\":\"10.0.0.7:51234 -> :8080\",\"age\":7.100,");
	assert_contains(json_line(json), "\"killed\":[{\"pid\":42,\"command\":\"a\\\"b\"}]");
	assert_int_equal(json_number(json, "unverified"), 3);
}

TEST(text_and_json_status_tell_the_same_counts)
{
	struct drain_report report = two_requests();
	struct service_status status = { .state = STATE_SUSPENDED };
	AUTO_JSON struct json_object *json = json_status("/a\x1b", &status, &report.seen);
	AUTO_FREE char *text = plain_status("/a\x1b", &status, &report.seen);

	assert_contains(json_line(json),
			"\"inflight\":2,\"requests\":2,\"connections\":9,\"syscalls\":0");
	assert_contains(text, "/a\\x1b: suspended");
	assert_contains(text, "2 requests, 9 connections (0 idle), 0 working syscalls");
	assert_contains(text, "and 1 more");
}

TEST(every_kind_of_blocker_is_described)
{
	struct found_work v6 = { .peer = { { 0, 0, 0, htonl(1) }, 9 }, .local.port = 80 };
	struct found_work queue = { .kind = WORK_QUEUED, .count = 3, .name = "/run/a.sock" };
	struct found_work thread = {
		.kind = WORK_SYSCALL, .pid = 7, .syscall = SYS_fsync, .comm = "db", .name = "wal"
	};

	assert_string_equal(blocker_who(&v6).text, "[::1]:9 -> :80");
	assert_string_equal(blocker_who(&queue).text, "3 clients -> /run/a.sock");
	assert_string_equal(blocker_who(&thread).text, "db[7] in fsync(wal)");
	thread.syscall = -1;
	assert_string_equal(blocker_who(&thread).text, "db[7] in uninterruptible sleep");
	thread.syscall = 1 << 30;
	assert_string_equal(blocker_who(&thread).text, "db[7] in syscall 1073741824");
}

static const char *ending_of(struct drain_report report)
{
	static char page[2048];
	AUTO_FREE char *text = NULL;

	report.cgroup = "/web";
	report.options = &stop;
	text = plain_ending(&report);
	snprintf(page, sizeof(page), "%s", text);
	return page;
}

TEST(each_ending_says_what_state_it_leaves_and_what_to_do)
{
	struct process stubborn = { .pid = 7, .comm = "web" };
	const char *page = ending_of((struct drain_report){ .signal = SIGTERM });

	assert_null(strstr(page, "next:"));
	page = ending_of((struct drain_report){ .outcome = OUTCOME_ABORTED });
	assert_contains(page, "(interrupted); still running, and open to new connections\n");
	assert_contains(page, "next:       No signal was sent");

	page = ending_of((struct drain_report){ .outcome = OUTCOME_ABORTED, .signal = SIGTERM });
	assert_contains(page, "will send no SIGKILL");
	assert_null(strstr(page, "No signal was sent"));

	page = ending_of(
		(struct drain_report){ .outcome = OUTCOME_LEFT, .gated = true, .timed_out = true });
	assert_contains(page, "refused until you run `ebbtide resume`");
	assert_contains(page, "raise --timeout");

	page = ending_of((struct drain_report){
		.outcome = OUTCOME_FORCED, .signal = SIGTERM, .killed = { &stubborn, 1, 1 } });
	assert_contains(page, "raise --kill-after");
	assert_null(strstr(page, "raise --timeout"));

	page = ending_of((struct drain_report){
		.outcome = OUTCOME_FORCED, .exited = true, .account.loss_counts[LOSS_CUT] = 1 });
	assert_contains(page, "may be half done");
	assert_contains(page, "This drain did not stop the service");
	assert_null(strstr(page, "safe to send again"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(progress_names_the_oldest_request),
		cmocka_unit_test(a_kill_names_the_signal_that_was_outlived),
		cmocka_unit_test(an_ending_has_the_promised_keys),
		cmocka_unit_test(text_and_json_status_tell_the_same_counts),
		cmocka_unit_test(every_kind_of_blocker_is_described),
		cmocka_unit_test(each_ending_says_what_state_it_leaves_and_what_to_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
