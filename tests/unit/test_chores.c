// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Periodic housekeeping holds nothing, and the jobs that look most like it still do. */
#include <netinet/tcp.h>

#include "unit.h"

#include "policy/jobs.h"

#define ASKED_NS (3600 * SECOND_NS)
#define PID 7
#define PEERS 10

static struct rules rules;
static struct jobs jobs;
static struct evidence evidence;
static struct snapshot seen;

static void process_start(bool serves)
{
	jobs_free(&jobs);
	evidence_free(&evidence);
	jobs = (struct jobs){ .rule = { .rules = &rules,
					.asked_ns = ASKED_NS,
					.max_sleep_ns = 10 * SECOND_NS,
					.presume_ns = 15 * SECOND_NS,
					.cpu_window_ns = 250 * MS_NS,
					.cpu_share = 0.1 } };
	vector_append(&evidence.threads, ((struct found_thread){ .pid = PID, .tid = PID }));
	if (serves)
		vector_append(&evidence.servers, PID);
}

/* Each of the peers has just been sent the request, on a new connection. */
static void asks(__u32 peers, struct outbound_request request)
{
	for (__u32 peer = 1; peer <= peers; peer++)
		vector_append(&evidence.outbound,
			      ((struct found_outbound){ .inode = peer,
							.through.pid = PID,
							.peer = endpoint_v4(peer, 80),
							.state = TCP_ESTABLISHED,
							.sent_bytes = 99,
							.segs_out = 1,
							.spoke_last = true,
							.request = request }));
}

static struct found_write *writes(const char *name, uint64_t size_bytes)
{
	struct found_write write = {
		.pid = PID, .tid = PID, .size_bytes = size_bytes, .file.id = 9
	};

	strcpy(write.file.name, name);
	vector_append(&evidence.writes, write);
	return &evidence.writes.items[evidence.writes.count - 1];
}

static uint32_t sample(uint64_t after_ms)
{
	seen = (struct snapshot){ .taken_ns = ASKED_NS + after_ms * MS_NS };
	jobs_judge(&jobs, &evidence, &seen);
	evidence.outbound.count = evidence.writes.count = 0;
	return snapshot_inflight(&seen);
}

TEST(a_check_is_known_by_its_path_its_method_or_its_agent_and_is_still_listed)
{
	static const struct outbound_request checks[] = {
		{ "GET /actuator/health", true, false }, { "OPTIONS /", true, false },
		{ "POST /v1/metrics", true, false }, { "PUT /metrics/job/backup", true, false },
		{ "GET /probe", false, true }, { "POST /agents/42/heartbeat", true, false },
	}, others[] = {
		{ "GET /health/records", true, false }, { "GET /metrics", false, false },
		{ "GET /", true, false }, { "", false, false },
		{ "POST /orders/ready", true, false }, { "PUT /shows/news/live", true, false },
		{ "GET /patients/42/health", true, false }, { "GET /ads/f81d4fae-7dec/metrics", true, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		process_start(false);
		asks(1, checks[i]);
		assert_int_equal(sample(0), 0);
		assert_int_equal(seen.nonblocking_count, 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		process_start(true);
		asks(1, others[i]);
		assert_int_equal(sample(0), 1);
	}
}

static uint32_t second_round(__u32 peers, struct outbound_request request)
{
	process_start(false);
	asks(peers, request);
	assert_int_equal(sample(0), peers);
	asks(peers, request);
	return sample(2000);
}

TEST(any_read_that_goes_round_many_peers_again_is_a_check)
{
	assert_int_equal(second_round(PEERS, (struct outbound_request){ "GET /s", true, false }),
			 0);
	assert_int_equal(second_round(3, (struct outbound_request){ "GET /s", true, false }), 3);
	assert_int_equal(second_round(PEERS, (struct outbound_request){ "GET /s", false, false }),
			 PEERS);
	assert_int_equal(second_round(PEERS, (struct outbound_request){ "POST /s", true, false }),
			 PEERS);
}

TEST(a_download_in_ranges_from_many_peers_is_no_check)
{
	process_start(false);
	for (uint64_t step = 0; step < 3; step++) {
		asks(PEERS, (struct outbound_request){ "GET /bucket/dump", true, false });
		vector_each(out, &evidence.outbound) {
			out->segs_out = step + 1;
			out->received_bytes = step * (8 << 20);
		}
		assert_int_equal(sample(1000 * step), PEERS);
	}
}

TEST(a_write_is_a_checks_result_until_one_comes_with_no_check)
{
	static const struct outbound_request check = { "GET /healthz", true, false };

	process_start(true);
	asks(PEERS, check);
	writes("samples", 4096);
	assert_int_equal(sample(0), 0);
	sample(900);
	writes("samples", 8192);
	assert_int_equal(sample(1000), 1);
	asks(PEERS, check);
	writes("samples", 12288);
	assert_int_equal(sample(2000), 1);
}

TEST(a_job_that_reports_its_health_is_still_a_job)
{
	process_start(false);
	for (uint64_t step = 0; step < 30; step++) {
		asks(1, (struct outbound_request){ "POST /heartbeat", true, false });
		writes("heartbeat", 10);
		writes("rows.csv", 10 * step);
		assert_int_equal(sample(1000 * step), 1);
	}
}

TEST(a_health_file_is_small_and_named_for_what_it_is)
{
	static const char *const names[] = { "healthy", "worker_heartbeat.json", ".alive.tmp",
					     "liveness-probe-1", "backup.prom.4711" };

	process_start(false);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		writes(names[i], 20);
	assert_int_equal(sample(0), 0);
	writes("health_records.csv", 20);
	writes("patient_health.json", 9000);
	assert_int_equal(sample(100), 2);
}

TEST(the_thread_that_keeps_a_health_file_may_sleep_unless_it_is_a_workers_main_one)
{
	process_start(false);
	evidence.threads.items[0].sleep_left_ns = SECOND_NS;
	vector_append(
		&evidence.threads,
		((struct found_thread){ .pid = PID, .tid = PID + 1, .sleep_left_ns = SECOND_NS }));
	assert_int_equal(sample(0), 2);
	writes("healthy", 2)->tid = PID + 1;
	writes("alive", 2);
	assert_int_equal(sample(100), 1);
	assert_int_equal(seen.blockers[0].pid, PID);
}

TEST(a_small_file_that_a_server_rewrites_holds_for_the_allowance_and_a_checkpoint_for_good)
{
	for (int serves = 0; serves < 2; serves++) {
		process_start(serves);
		for (uint64_t ms = 0; ms < 20000; ms += 1000) {
			writes("state", 20);
			assert_int_equal(sample(ms), !serves || ms < 10000);
		}
	}
}

static size_t round_count_doubts(__u32 peers, struct outbound_request request)
{
	size_t doubts = 0;

	process_start(true);
	asks(peers, request);
	writes("samples", 4096);
	assert_int_equal(sample(0), 0);
	assert_int_equal(seen.nonblocking_count, peers + 1);
	for (size_t i = 0; i < seen.nonblocking_count; i++)
		doubts += !seen.nonblocking[i].is_harmless;
	return doubts;
}

TEST(only_a_known_monitors_reads_and_finished_writes_are_in_no_doubt)
{
	static const struct outbound_request scrape = { "GET /metrics", true, true },
					     push = { "POST /metrics", true, true },
					     anonymous = { "GET /metrics", true, false };

	assert_int_equal(round_count_doubts(PEERS, scrape), 0);
	assert_int_equal(round_count_doubts(PEERS, push), PEERS);
	assert_int_equal(round_count_doubts(PEERS, anonymous), PEERS + 1);
	assert_int_equal(round_count_doubts(2, scrape), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_known_monitors_reads_and_finished_writes_are_in_no_doubt),
		cmocka_unit_test(
			a_check_is_known_by_its_path_its_method_or_its_agent_and_is_still_listed),
		cmocka_unit_test(any_read_that_goes_round_many_peers_again_is_a_check),
		cmocka_unit_test(a_download_in_ranges_from_many_peers_is_no_check),
		cmocka_unit_test(a_write_is_a_checks_result_until_one_comes_with_no_check),
		cmocka_unit_test(a_job_that_reports_its_health_is_still_a_job),
		cmocka_unit_test(a_health_file_is_small_and_named_for_what_it_is),
		cmocka_unit_test(
			the_thread_that_keeps_a_health_file_may_sleep_unless_it_is_a_workers_main_one),
		cmocka_unit_test(
			a_small_file_that_a_server_rewrites_holds_for_the_allowance_and_a_checkpoint_for_good),
	};

	return cmocka_run_group_tests_name("chores", tests, NULL, NULL);
}
