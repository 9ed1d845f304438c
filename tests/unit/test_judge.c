// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "policy/judge.h"

static struct judge judge_ms(uint64_t settle, uint64_t min_wait, uint64_t timeout)
{
	struct options options = {
		.settle_ns = settle * MS_NS,
		.min_wait_ns = min_wait * MS_NS,
		.timeout_ns = timeout * MS_NS,
	};

	return judge_new(&options, 0);
}

static enum verdict look_at(struct judge *judge, uint64_t ms, __u32 requests)
{
	return judge_sample(judge, &(struct snapshot){ .taken_ns = ms * MS_NS,
						       .counts.work[WORK_REQUEST] = requests });
}

TEST(settling_runs_from_the_first_idle_sample)
{
	struct judge judge = judge_ms(100, 0, 9000);

	assert_int_equal(look_at(&judge, 10, 1), VERDICT_WAIT);
	assert_int_equal(look_at(&judge, 500, 0), VERDICT_WAIT);
	assert_int_equal(look_at(&judge, 599, 0), VERDICT_WAIT);
	assert_int_equal(judge_next_sample_ns(&judge, 599 * MS_NS, 0), 600 * MS_NS);
	assert_int_equal(look_at(&judge, 600, 0), VERDICT_DRAINED);
}

TEST(an_unverified_connection_waits_for_the_survey_but_not_for_long)
{
	static const struct {
		uint64_t timeout_ms, surveyed_ms, drained_ms;
		__u32 unverified;
	} cases[] = {
		{ 9000, 50, 100, 1 },	 { 9000, 700, 700, 1 }, { 9000, 8000, 5000, 1 },
		{ 2000, 8000, 2000, 1 }, { 9000, 700, 100, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct judge judge = judge_ms(100, 0, cases[i].timeout_ms);
		struct snapshot seen = { .counts.blind[0] = cases[i].unverified };

		for (uint64_t ms = 0; ms <= cases[i].drained_ms; ms += 10) {
			seen.taken_ns = ms * MS_NS;
			seen.tls.is_surveying = ms < cases[i].surveyed_ms;
			assert_int_equal(judge_sample(&judge, &seen),
					 ms < cases[i].drained_ms ? VERDICT_WAIT : VERDICT_DRAINED);
		}
	}
}

TEST(work_between_samples_restarts_it)
{
	struct judge judge = judge_ms(100, 0, 9000);
	struct snapshot stirred = { .taken_ns = 100 * MS_NS, .active_ns = 70 * MS_NS };

	look_at(&judge, 0, 0);
	assert_int_equal(judge_sample(&judge, &stirred), VERDICT_WAIT);
	assert_int_equal(look_at(&judge, 169, 0), VERDICT_WAIT);
	assert_int_equal(look_at(&judge, 170, 0), VERDICT_DRAINED);
}

TEST(an_open_gate_settles_for_twice_the_longest_gap_between_arrivals)
{
	for (int is_open = 0; is_open <= 1; is_open++) {
		struct judge judge = judge_ms(100, 2000, 60000);
		struct snapshot seen = {};

		judge.stretches = is_open;
		do {
			seen.taken_ns += 10 * MS_NS;
			if (seen.taken_ns % (700 * MS_NS) == 0 && seen.taken_ns <= 7 * SECOND_NS)
				seen.active_ns = seen.taken_ns;
		} while (judge_sample(&judge, &seen) == VERDICT_WAIT);
		assert_int_equal(seen.taken_ns / MS_NS, is_open ? 7000 + 1400 : 2000);
	}
}

TEST(a_long_request_is_not_a_gap)
{
	struct judge judge = judge_ms(100, 0, 60000);

	judge.stretches = true;
	look_at(&judge, 10, 1);
	look_at(&judge, 5000, 1);
	judge_sample(&judge,
		     &(struct snapshot){ .taken_ns = 6 * SECOND_NS, .active_ns = 5900 * MS_NS });
	assert_int_equal(look_at(&judge, 6100, 0), VERDICT_DRAINED);
}

TEST(work_that_only_another_drains_sample_found_restarts_the_settling)
{
	struct judge judge = judge_ms(100, 0, 9000);
	struct snapshot later = { .taken_ns = 100 * MS_NS, .busy_ns = 50 * MS_NS };

	look_at(&judge, 0, 0);
	assert_int_equal(judge_sample(&judge, &later), VERDICT_WAIT);
}

TEST(a_partial_sample_proves_nothing)
{
	struct judge judge = judge_ms(0, 0, 1000);
	struct snapshot partial = { .incomplete = "why" };

	judge.gate_closed = true;
	assert_int_equal(judge_sample(&judge, &partial), VERDICT_WAIT);
	partial.taken_ns = SECOND_NS;
	assert_int_equal(judge_sample(&judge, &partial), VERDICT_TIMED_OUT);
}

TEST(only_a_closed_gate_forgives_unfinished_settling)
{
	struct judge open = judge_ms(5000, 0, 1000), closed = open;

	closed.gate_closed = true;
	assert_int_equal(look_at(&open, 1000, 0), VERDICT_TIMED_OUT);
	assert_int_equal(look_at(&closed, 1000, 0), VERDICT_DRAINED);
}

TEST(the_kill_gets_the_rest_of_the_timeout_or_ten_seconds)
{
	struct judge judge = judge_ms(0, 0, 60000);
	struct options options = {};

	assert_int_equal(judge_kill_ns(&judge, &options, SECOND_NS), 60 * SECOND_NS);
	assert_int_equal(judge_kill_ns(&judge, &options, 55 * SECOND_NS), 65 * SECOND_NS);
	options_set(&options, OPTION_KILL_AFTER, "1s");
	assert_int_equal(judge_kill_ns(&judge, &options, SECOND_NS), 2 * SECOND_NS);
	options_set(&options, OPTION_KILL_AFTER, "infinity");
	assert_int_equal(judge_kill_ns(&judge, &options, SECOND_NS), FOREVER);
}

/* Against a service that is busy until some moment, looked at when the judge asks. */
TEST(a_drain_ends_neither_early_nor_more_than_a_sample_late)
{
	uint64_t seed = 3;

	for (int i = 0; i < 5000; i++) {
		uint64_t settle = random_below(&seed, 2000), min_wait = random_below(&seed, 3000);
		uint64_t busy_until = random_below(&seed, 3000), now = 0;
		uint64_t due = busy_until + settle > min_wait ? busy_until + settle : min_wait;
		struct judge judge = judge_ms(settle, min_wait, 9000);

		while (look_at(&judge, now, now < busy_until) == VERDICT_WAIT)
			now = judge_next_sample_ns(&judge, now * MS_NS, MS_NS) / MS_NS;
		assert_in_range(now, due, due + 100);
	}
}

TEST(a_snapshot_keeps_the_oldest_blockers_in_order)
{
	struct snapshot seen = { .counts.work[WORK_REQUEST] = 1000 };

	for (uint64_t i = 0; i < 1000; i++)
		snapshot_add_blocker(&seen,
				     &(struct found_work){ .age_ns = i * 37 % 1000, .count = 1 });
	for (size_t i = 0; i < BLOCKERS_MAX; i++)
		assert_int_equal(seen.blockers[i].age_ns, 999 - i);
	assert_int_equal(snapshot_unlisted(&seen), 1000 - BLOCKERS_MAX);
}

TEST(a_request_is_lost_if_it_is_neither_answered_nor_still_waiting)
{
	struct snapshot before = { .replies = 10, .counts.work[WORK_REQUEST] = 3 };
	struct snapshot after = { .replies = 11, .counts.work[WORK_QUEUED] = 1 };

	assert_true(snapshot_lost_requests(&before, &after));
	after.replies++;
	assert_false(snapshot_lost_requests(&before, &after));
	assert_false(snapshot_lost_requests(&before, &before));
}

TEST(a_costly_sample_is_put_off_until_the_replies_that_were_owed_have_begun)
{
	struct judge judge = { .deadline_ns = 9 * SECOND_NS, .quiet_since_ns = FOREVER };
	struct snapshot seen = { .taken_ns = SECOND_NS,
				 .replies_before = 50,
				 .counts.work[WORK_REQUEST] = 10 };
	const uint64_t costly_ns = 30 * MS_NS, soon_ns = SECOND_NS + 100 * MS_NS;

	assert_false(judge_spares_sample(&judge, &seen, costly_ns, 50, soon_ns));
	seen.counts.connections = 10000;
	assert_true(judge_spares_sample(&judge, &seen, costly_ns, 59, soon_ns));
	assert_false(judge_spares_sample(&judge, &seen, costly_ns, 50, 2 * SECOND_NS));
	assert_false(judge_spares_sample(&judge, &seen, costly_ns, 60, soon_ns));
	assert_true(judge_spares_sample(&judge, &seen, costly_ns, 60, soon_ns));
	judge.deadline_ns = soon_ns;
	assert_false(judge_spares_sample(&judge, &seen, costly_ns, 50, soon_ns));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settling_runs_from_the_first_idle_sample),
		cmocka_unit_test(an_unverified_connection_waits_for_the_survey_but_not_for_long),
		cmocka_unit_test(work_between_samples_restarts_it),
		cmocka_unit_test(an_open_gate_settles_for_twice_the_longest_gap_between_arrivals),
		cmocka_unit_test(a_long_request_is_not_a_gap),
		cmocka_unit_test(work_that_only_another_drains_sample_found_restarts_the_settling),
		cmocka_unit_test(a_partial_sample_proves_nothing),
		cmocka_unit_test(only_a_closed_gate_forgives_unfinished_settling),
		cmocka_unit_test(the_kill_gets_the_rest_of_the_timeout_or_ten_seconds),
		cmocka_unit_test(a_drain_ends_neither_early_nor_more_than_a_sample_late),
		cmocka_unit_test(a_snapshot_keeps_the_oldest_blockers_in_order),
		cmocka_unit_test(a_request_is_lost_if_it_is_neither_answered_nor_still_waiting),
		cmocka_unit_test(
			a_costly_sample_is_put_off_until_the_replies_that_were_owed_have_begun),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
