// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/next_steps.h"

#include "base/escape.h"

struct steps {
	FILE *page;
	size_t count;
};

static void step_add(struct steps *steps, bool applies, const char *text)
{
	if (applies)
		page_line(steps->page, "  %-12s%s", steps->count++ ? "" : "next:", text);
}

static void losses_advise(struct steps *steps, const struct account *account)
{
	step_add(steps, account_has_cut_work(account),
		 "An unanswered request may be half done: check before it is sent again.");
	step_add(steps, account->loss_counts[LOSS_HELD_BACK],
		 "A request that never reached the service is safe to send again.");
}

static void running_advise(struct steps *steps, const struct drain_report *report)
{
	/* With that warning, its manager may have been asked to stop it. */
	bool is_signalled =
		report->signal || report->took_over || *report->warnings[WARNING_SIGNAL].text;
	bool is_untouched = !is_signalled && !report->continues;

	step_add(steps, report->continues, "`ebbtide status` shows the drain that goes on.");
	step_add(steps, is_signalled && !report->continues,
		 "ebbtide will send no SIGKILL. `ebbtide status` shows if the service has exited.");
	step_add(steps, is_untouched, "No signal was sent, so the work in flight goes on.");
	step_add(steps, is_untouched && report->gated,
		 "New connections are refused until you run `ebbtide resume` or `ebbtide stop`.");
	step_add(steps, is_untouched && !report->timed_out, "To drain it, run the command again.");
}

static void stopped_advise(struct steps *steps, const struct drain_report *report)
{
	bool was_forced = report->outcome == OUTCOME_FORCED;
	bool warned_of_clients =
		*report->warnings[WARNING_UNANNOUNCED].text || *report->gate_leak.text;

	step_add(steps, report->exited && was_forced && !report->account.is_partial,
		 "This drain did not stop the service. Its own log may say why it exited.");
	step_add(steps,
		 was_forced && report->signal && report->seen.blocker_count &&
			 !account_has_cut_work(&report->account),
		 "The service's log may show whether it finished the work listed below as cut.");
	step_add(steps, report->killed.count,
		 "A killed process could not clean up. If it needs longer, raise --kill-after.");
	step_add(steps, report->signal && warned_of_clients,
		 "See the warning below: such clients may have had an error as it stopped.");
	step_add(steps, report->signal && *report->warnings[WARNING_CONSUMER].text,
		 "The worker may have taken a job just before its signal: check its queue.");
}

void next_steps_write(FILE *page, const struct drain_report *report, bool has_doubts)
{
	bool is_running = outcome_exit_code(report->outcome) == EXIT_STILL_RUNNING;
	struct steps steps = { .page = page };

	if (!has_doubts && report->outcome == OUTCOME_DRAINED)
		return;
	losses_advise(&steps, &report->account);
	if (is_running)
		running_advise(&steps, report);
	else
		stopped_advise(&steps, report);
	step_add(
		&steps, report->seen.incomplete && !report->continues,
		"ebbtide could not see all of the service. `ebbtide doctor` checks what it needs.");
	step_add(&steps, report->timed_out && !report->continues && !report->seen.incomplete,
		 "If the work needs longer, raise --timeout. With -v, a drain says why it waits.");
	step_add(&steps, !steps.count && report->outcome == OUTCOME_DRAINED,
		 "Nothing, unless errors show up. With -v, a drain says why it is in doubt.");
}
