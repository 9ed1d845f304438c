// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Workers that are found with no --consumer: what the gate holds back, and what counts as a job. */
#include <netinet/tcp.h>

#include "unit.h"

#include "gate/worker.h"
#include "policy/account.h"
#include "policy/last_fetches.h"

#define ASKED_NS (3600 * SECOND_NS)
#define PID 100

static struct consumer_slot gate;
static struct rules rules;
static struct jobs jobs;
static struct evidence evidence;
static struct snapshot seen;

static int reset(void **state)
{
	(void)state;
	jobs_free(&jobs);
	evidence_free(&evidence);
	gate = (struct consumer_slot){};
	jobs = (struct jobs){ .rule = { &rules, ASKED_NS, 10 * SECOND_NS, 15 * SECOND_NS,
					250 * MS_NS, 0.1 },
			      .finds_workers = true };
	return 0;
}

static bool passes(struct consumer_conn *conn, enum fetch_sort sort, __u32 queues)
{
	return worker_lets_out(&gate, conn, &(struct fetch_tag){ queues, sort }, 20, false);
}

TEST(the_first_queue_is_held_at_once_and_another_when_it_is_asked_for_twice)
{
	struct consumer_conn first = {}, second = {}, other = {};

	assert_false(passes(&first, FETCH_FROM_QUEUE, 1));
	assert_false(passes(&first, FETCH_UNPROVEN, 0));
	assert_false(passes(&second, FETCH_FROM_QUEUE, 1));
	assert_true(passes(&other, FETCH_FROM_QUEUE, 2));
	worker_note_reply(&gate, &other, MEANS_REPLY, 1);
	assert_true(passes(&other, FETCH_NONE, 0));
	assert_false(passes(&other, FETCH_FROM_QUEUE, 2));
}

TEST(a_numbered_key_is_a_queue_only_if_it_is_asked_for_again_after_a_message)
{
	struct consumer_conn conn = {};

	assert_true(passes(&conn, FETCH_ONE_OFF, 1));
	worker_note_reply(&gate, &conn, MEANS_EMPTY, 1);
	assert_true(passes(&conn, FETCH_ONE_OFF, 1));
	worker_note_reply(&gate, &conn, MEANS_REPLY, 1);
	assert_true(passes(&conn, FETCH_ONE_OFF, 2));
	worker_note_reply(&gate, &conn, MEANS_REPLY, 1);
	assert_false(passes(&conn, FETCH_ONE_OFF, 2));
}

TEST(a_plain_key_is_a_queue_only_if_it_is_asked_for_twice_in_a_row)
{
	struct consumer_conn conn = {};

	assert_true(passes(&conn, FETCH_PLAIN, 1));
	assert_true(passes(&conn, FETCH_PLAIN, 2));
	assert_true(passes(&conn, FETCH_PLAIN, 1));
	assert_true(gate.keys_alternate);
	assert_false(passes(&conn, FETCH_PLAIN, 1));
}

TEST(a_pop_from_before_the_gate_counts_as_the_first_of_two)
{
	gate.recalled_queues = 1;
	assert_false(passes(&(struct consumer_conn){}, FETCH_PLAIN, 1));
}

TEST(a_job_may_poll_a_key_other_than_the_one_that_was_recalled)
{
	struct consumer_conn conn = {};

	gate.recalled_queues = 1;
	assert_true(passes(&conn, FETCH_PLAIN, 2));
	worker_note_reply(&gate, &conn, MEANS_EMPTY, 1);
	assert_true(passes(&conn, FETCH_PLAIN, 2));
	worker_note_reply(&gate, &conn, MEANS_REPLY, 1);
	assert_false(passes(&conn, FETCH_FROM_QUEUE, 1));
}

static void thread(const char *comm, enum sent last_sent)
{
	struct found_thread found = { .pid = PID,
				      .tid = PID + evidence.threads.count,
				      .last_sent = last_sent };

	strcpy(found.comm, comm);
	vector_append(&evidence.threads, found);
}

static struct found_outbound *connection(void)
{
	struct found_outbound out = { .cookie = evidence.outbound.count + 1,
				      .through = { PID },
				      .state = TCP_ESTABLISHED,
				      .spoke_ago_ns = 3600 * SECOND_NS };

	vector_append(&evidence.outbound, out);
	return &evidence.outbound.items[evidence.outbound.count - 1];
}

static void held_fetch(bool is_awaited)
{
	struct found_outbound *out = connection();
	struct consumer_entry entry = { out->cookie,
					{ .holds = true, .is_queue = true, .held_bytes = 20 } };

	out->is_awaited = is_awaited;
	out->unsent_bytes = 20;
	vector_append(&jobs.consumer_conns, entry);
}

static __u32 inflight(uint64_t after_s)
{
	seen = (struct snapshot){ .taken_ns = ASKED_NS + after_s * SECOND_NS };
	jobs_judge(&jobs, &evidence, &seen);
	return snapshot_inflight(&seen);
}

TEST(a_pool_has_a_job_for_each_of_its_threads_that_is_not_in_a_fetch)
{
	vector_append(&jobs.graceful, PID);
	thread("ruby", SENT_COMMAND);
	thread("heartbeat", SENT_COMMAND);
	thread("processor", SENT_FETCH);
	thread("processor", SENT_FETCH);
	thread("processor", SENT_OTHER);
	held_fetch(true);
	assert_int_equal(inflight(100), 2);
	held_fetch(true);
	assert_int_equal(inflight(101), 1);
	assert_false(jobs.has_only_idle_pools);
	held_fetch(true);
	assert_int_equal(inflight(102), 0);
	assert_true(jobs.has_only_idle_pools);
	vector_append(&evidence.threads,
		      ((struct found_thread){ .pid = 7, .tid = 7, .is_exiting = true }));
	assert_int_equal(inflight(103), 0);
	assert_true(jobs.has_only_idle_pools);
}

TEST(the_threads_that_have_sent_an_event_loops_fetch_have_no_job)
{
	thread("go", SENT_FETCH);
	thread("go", SENT_FETCH);
	held_fetch(false);
	assert_int_equal(inflight(0), 0);
	assert_int_equal(seen.nonblocking_count, 1);
	assert_false(jobs.has_only_idle_pools);
}

TEST(a_silent_client_of_redis_is_presumed_busy_unless_it_listens)
{
	thread("python", SENT_COMMAND);
	connection();
	assert_int_equal(inflight(14), 1);
	assert_int_equal(inflight(16), 0);
	vector_append(&evidence.servers, PID);
	assert_int_equal(inflight(14), 0);
}

TEST(a_pop_that_was_let_out_holds_for_a_bounded_time)
{
	struct found_outbound *out = connection();
	struct consumer_entry entry = { out->cookie, { .is_waiting = true, .queues = 2 } };

	thread("python", SENT_FETCH);
	vector_append(&jobs.consumer_conns, entry);
	out->is_awaited = true;
	out->spoke_ago_ns = SECOND_NS;
	assert_int_not_equal(inflight(1), 0);
	out->spoke_ago_ns = 3 * SECOND_NS;
	assert_int_equal(inflight(3), 0);
	jobs.recalled_queues = 1;
	assert_int_not_equal(inflight(3), 0);
	out->spoke_ago_ns = 16 * SECOND_NS;
	assert_int_equal(inflight(16), 0);
}

TEST(the_heartbeat_and_the_naps_of_a_fetchers_parent_are_no_job)
{
	struct found_thread parent = { .pid = PID + 1, .tid = PID + 1, .last_sent = SENT_COMMAND };
	struct found_outbound *heartbeat;

	thread("python", SENT_FETCH);
	held_fetch(true);
	vector_append(&evidence.threads, parent);
	heartbeat = connection();
	heartbeat->through.pid = parent.pid;
	heartbeat->spoke_ago_ns = 500 * MS_NS;
	assert_int_equal(inflight(1), 1);
	evidence.threads.items[0].parent = parent.pid;
	evidence.threads.items[1].sleep_left_ns = 400 * MS_NS;
	assert_int_equal(inflight(2), 0);
}

TEST(a_worker_that_no_gate_has_stopped_may_fetch_again_right_after_a_reply)
{
	struct found_outbound out = { .protocol = PROTOCOL_REDIS, .heard_ago_ns = MS_NS };

	assert_true(worker_expects_message(&jobs, &out));
	jobs.has_stopped_a_fetch = true;
	assert_false(worker_expects_message(&jobs, &out));
	jobs.has_stopped_a_fetch = false;
	out.heard_ago_ns = SECOND_NS;
	assert_false(worker_expects_message(&jobs, &out));
}

#define RECEIVED_BYTES 70

/* Two of its threads wait in a fetch from before the gate. */
static void idle_pool(const char *comm)
{
	vector_append(&jobs.graceful, PID);
	thread("ruby", SENT_COMMAND);
	for (int i = 0; i < 2; i++) {
		struct found_outbound *out = connection();

		thread(comm, SENT_FETCH);
		out->recall = RECALL_FETCH;
		out->is_awaited = true;
		out->received_bytes = RECEIVED_BYTES;
	}
}

/* Each fetch is seen in its state at one sample after the signal, and has gone by the next. */
static bool fetches_are_harmless(struct consumer_conn first, struct consumer_conn second)
{
	struct consumer_entry entries[] = { { 1, first }, { 2, second } };
	struct last_fetches fetches = {};

	jobs.consumer_conns.count = 0;
	assert_int_equal(inflight(1), 0);
	assert_int_equal(seen.nonblocking_count, 2);
	last_fetches_note(&fetches, &jobs);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		assert_false(seen.nonblocking[0].is_harmless);
		jobs.consumer_conns.count = 0;
		vector_append(&jobs.consumer_conns, entries[i]);
		last_fetches_review(&fetches, &jobs, &seen);
	}
	vector_free(&fetches);
	return seen.nonblocking[0].is_harmless && seen.nonblocking[1].is_harmless;
}

static const struct consumer_conn empty = { .came_empty = true, .came_empty_at = RECEIVED_BYTES };

TEST(waiting_fetches_are_in_doubt_unless_each_is_seen_to_end_empty)
{
	struct consumer_conn later = empty, asked_again = empty, served = empty;

	later.came_empty_at += 200;
	asked_again.is_waiting = served.has_message = true;
	idle_pool("processor");
	assert_true(fetches_are_harmless(empty, empty));
	assert_false(fetches_are_harmless((struct consumer_conn){}, empty));
	assert_false(fetches_are_harmless(empty, later));
	assert_false(fetches_are_harmless(empty, asked_again));
	assert_false(fetches_are_harmless(empty, served));
}

TEST(an_empty_fetch_says_nothing_of_threads_that_cannot_be_told_from_the_pool)
{
	idle_pool("ruby");
	assert_false(fetches_are_harmless(empty, empty));
}

static size_t doubts_with(struct found_outbound other)
{
	struct works doubts = {};
	size_t count;

	other.through.pid = PID;
	other.state = TCP_ESTABLISHED;
	other.received_bytes = RECEIVED_BYTES;
	vector_append(&evidence.outbound, other);
	inflight(1);
	jobs_list_doubts(&jobs, &evidence, &doubts);
	evidence.outbound.count--;
	count = doubts.count;
	works_free(&doubts);
	return count;
}

TEST(an_idle_pools_other_connection_is_in_doubt_unless_it_is_known_to_bring_nothing)
{
	const struct found_outbound spare = { .protocol = PROTOCOL_REDIS };
	struct found_outbound unsure = spare, subscriber = spare, elsewhere = spare;

	unsure.is_unsure = subscriber.is_subscriber = true;
	elsewhere.peer.port = 6390;
	idle_pool("processor");
	assert_int_equal(doubts_with(spare), 0);
	assert_int_equal(doubts_with((struct found_outbound){}), 1);
	assert_int_equal(doubts_with(unsure), 1);
	assert_int_equal(doubts_with(subscriber), 1);
	assert_int_equal(doubts_with(elsewhere), 1);
	thread("processor", SENT_OTHER);
	assert_int_equal(doubts_with(spare), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(
			waiting_fetches_are_in_doubt_unless_each_is_seen_to_end_empty, reset),
		cmocka_unit_test_setup(
			an_empty_fetch_says_nothing_of_threads_that_cannot_be_told_from_the_pool,
			reset),
		cmocka_unit_test_setup(
			an_idle_pools_other_connection_is_in_doubt_unless_it_is_known_to_bring_nothing,
			reset),
		cmocka_unit_test_setup(
			the_first_queue_is_held_at_once_and_another_when_it_is_asked_for_twice,
			reset),
		cmocka_unit_test_setup(
			a_numbered_key_is_a_queue_only_if_it_is_asked_for_again_after_a_message,
			reset),
		cmocka_unit_test_setup(
			a_pool_has_a_job_for_each_of_its_threads_that_is_not_in_a_fetch, reset),
		cmocka_unit_test_setup(the_threads_that_have_sent_an_event_loops_fetch_have_no_job,
				       reset),
		cmocka_unit_test_setup(a_silent_client_of_redis_is_presumed_busy_unless_it_listens,
				       reset),
		cmocka_unit_test_setup(
			a_plain_key_is_a_queue_only_if_it_is_asked_for_twice_in_a_row, reset),
		cmocka_unit_test_setup(a_pop_from_before_the_gate_counts_as_the_first_of_two,
				       reset),
		cmocka_unit_test_setup(a_job_may_poll_a_key_other_than_the_one_that_was_recalled,
				       reset),
		cmocka_unit_test_setup(a_pop_that_was_let_out_holds_for_a_bounded_time, reset),
		cmocka_unit_test_setup(the_heartbeat_and_the_naps_of_a_fetchers_parent_are_no_job,
				       reset),
		cmocka_unit_test_setup(
			a_worker_that_no_gate_has_stopped_may_fetch_again_right_after_a_reply,
			reset),
	};

	return cmocka_run_group_tests_name("workers", tests, NULL, NULL);
}
