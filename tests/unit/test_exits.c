// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which losses an exit is charged with, and that one which a drain reports too counts once. */
#include "unit.h"

#include "policy/exit_history.h"
#include "policy/loss_ledger.h"

#define HOUR_MS 3600000ULL

struct service {
	struct exit_history history;
	struct loss_mark now;
	uint32_t pid; /* the process that closes connections, until it dies */
	struct exit_report report;
};

static void service_free(struct service *service)
{
	exit_history_free(&service->history);
	account_free(&service->report.account);
}

static struct loss_mark at(struct service *service, uint64_t ms)
{
	service->now.at_ns = (HOUR_MS + ms) * MS_NS;
	return service->now;
}

static void loses(struct service *service, uint64_t ms)
{
	struct audit_event event = { .type = AUDIT_LOSS,
				     .pid = service->pid,
				     .before = at(service, ms) };

	event.loss.work.peer.port = ++service->now.losses[LOSS_CUT] | 0x8000;
	exit_history_add(&service->history, &event);
}

static void dies(struct service *service, uint64_t ms, struct found_death death)
{
	exit_history_add(&service->history, &(struct audit_event){ .type = AUDIT_DEATH,
								   .pid = service->pid++,
								   .before = at(service, ms),
								   .death = death });
}

static uint32_t exits(struct service *service, uint64_t ms)
{
	struct loss_mark emptied = at(service, ms);
	struct exit_start start = exit_history_take_start(&service->history, &emptied);

	account_free(&service->report.account);
	service->report = (struct exit_report){};
	exit_history_report(&service->history, &start, &emptied, &service->report);
	return account_lost(&service->report.account);
}

TEST(workers_that_outlive_their_master_are_part_of_its_exit)
{
	AUTO(service_free) struct service service = {};

	loses(&service, 0);
	dies(&service, 11,
	     (struct found_death){ at(&service, 10), SIGTERM, .is_topmost = true,
				   .leaves_children = true });
	loses(&service, 5000);
	assert_int_equal(exits(&service, 20000), 1);
	assert_int_equal(service.report.signal, SIGTERM);
}

TEST(a_probe_that_was_killed_begins_no_exit)
{
	AUTO(service_free) struct service service = {};

	dies(&service, 1, (struct found_death){ at(&service, 0), SIGKILL, .is_topmost = true });
	loses(&service, 5000);
	assert_int_equal(exits(&service, 60000), 0);
	assert_int_equal(service.report.account.vanished.count, 0);
}

TEST(a_worker_signalled_just_before_its_master_is_part_of_the_exit)
{
	AUTO(service_free) struct service service = {};

	dies(&service, 1, (struct found_death){ at(&service, 0), .signal = SIGTERM });
	loses(&service, 2);
	dies(&service, 4, (struct found_death){ at(&service, 3), SIGTERM, .is_topmost = true });
	assert_int_equal(exits(&service, 5), 1);
}

TEST(with_no_signal_the_last_second_counts_and_the_seconds_before_are_doubts)
{
	AUTO(service_free) struct service service = {};

	for (uint64_t ms = 0; ms < HOUR_MS; ms += 200)
		loses(&service, ms);
	assert_in_range(service.history.marks.count, 1, 6);
	assert_int_equal(exits(&service, HOUR_MS - 100), 5);
	assert_int_equal(service.report.account.vanished.count, BLOCKERS_MAX - 5);
	assert_int_equal(exits(&service, HOUR_MS), 0);
}

static struct found_death unasked_at(struct service *service, uint64_t ms)
{
	return (struct found_death){ at(service, ms), .is_topmost = true, .is_own_doing = true };
}

TEST(a_server_that_quits_begins_the_exit_however_long_the_rest_takes)
{
	AUTO(service_free) struct service service = {};
	struct found_death helper;

	loses(&service, 0);
	loses(&service, 5000);
	dies(&service, 5001, unasked_at(&service, 5001));
	helper = (struct found_death){ at(&service, 5010), SIGTERM, .is_topmost = true };
	dies(&service, 90000, helper);
	assert_int_equal(exits(&service, 90001), 1);
	assert_int_equal(service.report.signal, 0);
}

TEST(a_probe_that_ends_beside_a_loss_begins_no_exit)
{
	AUTO(service_free) struct service service = {};

	loses(&service, 0);
	service.pid++;
	dies(&service, 1, unasked_at(&service, 1));
	dies(&service, 3, (struct found_death){ at(&service, 2), SIGTERM, .is_topmost = true });
	assert_int_equal(exits(&service, 4), 0);
	assert_int_equal(service.report.signal, SIGTERM);
}

TEST(a_death_that_two_threads_report_keeps_its_signal)
{
	AUTO(service_free) struct service service = {};
	struct found_death signalled;

	loses(&service, 0);
	signalled = (struct found_death){ at(&service, 1), SIGTERM, .is_topmost = true };
	dies(&service, 2, unasked_at(&service, 2));
	service.pid--;
	dies(&service, 2, signalled);
	assert_int_equal(exits(&service, 3), 0);
	assert_int_equal(service.report.signal, SIGTERM);
}

TEST(counts_may_wrap)
{
	AUTO(service_free) struct service service = { .now.losses[LOSS_CUT] = UINT32_MAX };

	loses(&service, 0);
	loses(&service, 1);
	assert_int_equal(exits(&service, 2), 2);
}

static uint64_t claim(struct loss_ledger *ledger, const char *cgroup, bool is_of_a_drain,
		      uint64_t began_ns, uint64_t lost)
{
	return loss_ledger_add(ledger,
			       (struct loss_claim){ string_format("%s", cgroup), is_of_a_drain,
						    began_ns, began_ns + 10, lost });
}

TEST(a_loss_is_shared_only_by_a_drain_and_an_exit_of_one_time_and_place)
{
	struct loss_ledger ledger = {};

	assert_int_equal(claim(&ledger, "/pod/app", true, 0, 2), 2);
	assert_int_equal(claim(&ledger, "/other", false, 5, 1), 1);
	assert_int_equal(claim(&ledger, "/pod", false, 100, 1), 1);
	assert_int_equal(claim(&ledger, "/pod", false, 5, 5), 3);
	assert_int_equal(claim(&ledger, "/pod", true, 12, 4), 1);
	vector_free(&ledger);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(workers_that_outlive_their_master_are_part_of_its_exit),
		cmocka_unit_test(a_probe_that_was_killed_begins_no_exit),
		cmocka_unit_test(a_worker_signalled_just_before_its_master_is_part_of_the_exit),
		cmocka_unit_test(
			with_no_signal_the_last_second_counts_and_the_seconds_before_are_doubts),
		cmocka_unit_test(a_server_that_quits_begins_the_exit_however_long_the_rest_takes),
		cmocka_unit_test(a_probe_that_ends_beside_a_loss_begins_no_exit),
		cmocka_unit_test(a_death_that_two_threads_report_keeps_its_signal),
		cmocka_unit_test(counts_may_wrap),
		cmocka_unit_test(
			a_loss_is_shared_only_by_a_drain_and_an_exit_of_one_time_and_place),
	};

	return cmocka_run_group_tests_name("exits", tests, NULL, NULL);
}
