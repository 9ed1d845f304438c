// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Ends a drain: detaches from the service, leaves behind what is meant to stay, and reports. */
#include "base/auto.h"
#include "drain/drain_private.h"
#include "drain/suspension.h"
#include "sys/subprocess.h"

void drain_detach(struct drain *drain)
{
	event_del(drain->step);
	event_del(drain->progress);
	cgroup_events_unsubscribe(&drain->emptied);
	delegation_cancel(drain);
	container_release(drain);
	claims_release(&drain->escalation.claims);
	consuming_release(&drain->consuming);
	gate_free(&drain->gate);
	/* The target may have other users, and the seal must not outlast the drain. */
	if (drain->target)
		target_end_drain(drain->target);
	target_close(&drain->target);
}

static void drain_conclude(struct drain *drain, enum outcome outcome, const char *reason)
{
	if (drain->target)
		accounting_count_losses(drain);
	notify_warn_of_unannounced(drain);
	drain_detach(drain);
	/* This brings the report's times up to date. They stand still once the drain has ended. */
	drain_report(drain);
	snapshot_count_nonblocking_streams(&drain->report.seen);
	drain_set_state(drain, DRAIN_ENDED, reason);
	report_conclude(&drain->report, outcome);
	explain(drain->report.cgroup, "%s went unanswered, as far as was seen",
		counted(account_lost(&drain->report.account), "request").text);
	drain_emit(drain, EVENT_ENDED);
}

void failure_add_aftermath(const struct drain *drain)
{
	const char *cause = failure_text();
	const char *aftermath = "The drain has sent no signal, and leaves no gate.";

	if (drain->state == DRAIN_KILLED)
		aftermath = "The drain leaves no gate.";
	else if (drain->report.signal || drain->report.took_over ||
		 drain->escalation.signalled.count)
		aftermath = "The service has been asked to stop, and ebbtide will send no SIGKILL: "
			    "see `ebbtide status`.";
	failure_set("%s%s %s", cause, text_ends_with(cause, ".") ? "" : ".", aftermath);
}

void drain_fail(struct drain *drain)
{
	struct string error = string_format("%s", failure_text());

	if (!drain_state_is_stopping(drain->state) && drain->setup.fall_back(drain->setup.context))
		return;
	failure_set("%s", error.text);
	failure_add_aftermath(drain);
	drain->report.error = string_format("%s", failure_text());
	drain_conclude(drain, OUTCOME_ERROR, error.text);
}

/* The service has gone, so its suspension is over, and clients may have to wait for a successor. */
static void end_empty(struct drain *drain, enum outcome outcome, const char *reason)
{
	const struct options *options = drain->terms.options;

	suspension_lift(drain->setup.group->id);
	if (options->gate == GATE_HOLD && options_strength(options) >= STRENGTH_STOP) {
		pid_t holder =
			gate_detach_holder(drain->gate, clock_now_ns() + options->hold_for_ns);

		if (holder > 0)
			subprocess_reap_later(drain->setup.loop, holder);
		if (holder < 0)
			drain->report.gate_leak = string_format("%s", failure_text());
		else
			drain->report.holder = holder;
	}
	drain_conclude(drain, outcome, reason);
}

/* If the service left requests unanswered, the report keeps the last sample that saw them. */
static void end_exited(struct drain *drain, const char *reason)
{
	const struct snapshot *before = &drain->sampling.before_loss;

	accounting_note_exit(drain);
	if (snapshot_lost_requests(before, target_snapshot(drain->target)))
		drain->report.seen = *before;
	else
		drain->report.seen = (struct snapshot){ .tls = before->tls };
	drain->report.exited = true;
	drain->report.spared_callers = process_list_count_spared(&drain->escalation.present);
	/* The signal of a drain that this one took over from may have cut work. */
	end_empty(drain, drain->report.cuts_work ? OUTCOME_FORCED : OUTCOME_DRAINED, reason);
}

static void end_stopped(struct drain *drain, const char *reason)
{
	bool was_forced = drain->report.cuts_work || drain->report.killed.count;

	accounting_note_exit(drain);
	end_empty(drain, was_forced ? OUTCOME_FORCED : OUTCOME_DRAINED, reason);
}

static void end_gated(struct drain *drain, enum outcome outcome, const char *reason)
{
	enum service_state state = outcome == OUTCOME_LEFT ? STATE_LEFT : STATE_SUSPENDED;

	gate_spare_inherited(drain->gate, false);
	if (gate_set(drain->gate, GATE_STATE_CLOSED, false) ||
	    suspension_save(drain->target, drain->gate, state, drain->terms.options->reason)) {
		drain_fail(drain);
		return;
	}
	drain->report.gated = true;
	drain_conclude(drain, outcome, reason);
}

/* A suspension from before this drain stays in place. */
static void end_aborted(struct drain *drain, const char *reason)
{
	AUTO(service_status_free) struct service_status status = {};

	drain->report.gated = drain->target && suspension_read(drain->target, &status) > 0;
	drain_conclude(drain, drain->report.gated ? OUTCOME_LEFT : OUTCOME_ABORTED, reason);
}

static void end_stuck(struct drain *drain)
{
	if (*drain->escalation.failure.text)
		failure_set("%s is not empty: %s", drain->report.cgroup,
			    drain->escalation.failure.text);
	else
		failure_set("%s is not empty %s after SIGKILL: a process is stuck in the kernel. "
			    "`ebbtide status` shows where.",
			    drain->report.cgroup, duration_string(KILL_PATIENCE_NS).text);
	drain_fail(drain);
}

void drain_end(struct drain *drain, enum drain_end how, const char *reason)
{
	switch (how) {
	case END_NONE:
		break;
	case END_EXITED:
		end_exited(drain, reason);
		break;
	case END_DRAINED:
		drain_conclude(drain, OUTCOME_DRAINED, reason);
		break;
	case END_SUSPENDED:
		end_gated(drain, OUTCOME_DRAINED, reason);
		break;
	case END_LEFT:
		end_gated(drain, OUTCOME_LEFT, reason);
		break;
	case END_ABORTED:
		end_aborted(drain, reason);
		break;
	case END_STOPPED:
		end_stopped(drain, reason);
		break;
	case END_STUCK:
		end_stuck(drain);
		break;
	}
}
