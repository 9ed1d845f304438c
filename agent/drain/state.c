// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Changes a drain's state, and tells its owner what happens. */
#include <sys/param.h>

#include "drain/drain_private.h"

void drain_set_state(struct drain *drain, enum drain_state next, const char *reason)
{
	const char *from = drain_state_name(drain->state), *to = drain_state_name(next);

	if (next == drain->state)
		return;
	/* A confused drain could signal a busy service. If the agent dies, its gates open. */
	if (!machine_allows(drain->state, next)) {
		log_error("bug: the drain of %s cannot go from %s to %s (%s)", drain->report.cgroup,
			  from, to, reason);
		abort();
	}
	explain(drain->report.cgroup, "%s -> %s: %s", from, to, reason);
	drain->state = next;
	drain->report.phase = drain_state_phase(next);
	drain->report.paused = drain_state_paused(next);
	drain->report.awaits_program = NULL;
	if (next == DRAIN_QUERYING_UNIT || next == DRAIN_DELEGATING)
		drain->report.awaits_program =
			drain->container.is_in_use ? runtime_names[drain->container.query.runtime] :
						     "systemctl";
}

static uint64_t drain_deadline_ns(const struct drain *drain)
{
	return drain_state_is_stopping(drain->state) ? drain->kill_ns : drain->judge.deadline_ns;
}

uint64_t drain_lease_end_ns(const struct drain *drain)
{
	return time_after(clock_now_ns(), drain->setup.lease_ns);
}

/* Past the drain's deadline, the kernel opens the gates unless this keeps being called. */
void drain_renew_gates(const struct drain *drain)
{
	uint64_t until_ns = MIN(drain_deadline_ns(drain), drain_lease_end_ns(drain));

	if (drain->gate)
		gate_set_deadline(drain->gate, until_ns);
	if (drain->consuming.gate)
		consumer_gate_set_deadline(drain->consuming.gate, until_ns);
}

const struct drain_report *drain_report(struct drain *drain)
{
	struct drain_report *report = &drain->report;
	uint64_t now_ns = clock_now_ns();

	if (drain->state != DRAIN_IDLE && drain->state != DRAIN_ENDED) {
		report->elapsed_ns = now_ns - drain->began_ns;
		report->left_ns = time_until(drain_deadline_ns(drain), now_ns);
		report->settle_ns = judge_settle_ns(&drain->judge);
		report->min_wait_left_ns = time_until(drain->judge.earliest_ns, now_ns);
	}
	return report;
}

void drain_emit(struct drain *drain, enum drain_event event)
{
	drain_renew_gates(drain);
	drain->setup.notify(drain->setup.context, event, drain_report(drain));
}

void drain_warn(struct drain *drain, enum warning warning, const char *text)
{
	if (!*drain->report.warnings[warning].text)
		drain->report.warnings[warning] = string_format("%s", text);
}

void drain_forget_warning(struct drain *drain, enum warning warning)
{
	drain->report.warnings[warning] = (struct string){};
	drain->warnings_told[warning] = false;
}

void drain_emit_warnings(struct drain *drain)
{
	struct drain_report *report = &drain->report;

	if (*report->gate_leak.text && !drain->leak_told) {
		drain->leak_told = true;
		drain_emit(drain, EVENT_GATE_LEAKS);
	}
	for (report->warning = 0; report->warning < WARNINGS; report->warning++) {
		if (*report->warnings[report->warning].text &&
		    !drain->warnings_told[report->warning]) {
			drain->warnings_told[report->warning] = true;
			drain_emit(drain, EVENT_WARNING);
		}
	}
}
