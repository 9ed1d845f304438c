// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One step of a drain: observe the service, ask machine.c what to do, and do it. */
#include "drain/drain_private.h"

/* A packet that passed the packet program just before the seal reaches its socket in this time. */
#define SEAL_TRANSIT_NS (1 * MS_NS)

struct drain_inputs step_inputs_gather(const struct drain *drain)
{
	return (struct drain_inputs){
		.options = drain->terms.options,
		.now_ns = clock_now_ns(),
		.kill_ns = drain->kill_ns,
		.unit = drain->container.is_in_use ? drain->container.status :
						     drain->delegation.status,
		.is_container = drain->container.is_in_use,
		.was_signalled = drain->report.took_over,
		.has_caller_inside = drain->has_caller_inside,
	};
}

/*
 * A routine sample may be up to half a gap early, so that drains fall into step and share theirs.
 * It is left out if it would still be running when the settle time or the timeout ends, since only
 * a sample that begins after that moment can decide.
 */
static void sample_schedule(struct drain *drain)
{
	uint64_t cost_ns = target_findings(drain->target)->cost_ns, now_ns = clock_now_ns();
	uint64_t gap_ns = judge_sample_gap_ns(&drain->judge, cost_ns);
	uint64_t next_ns = judge_next_sample_ns(&drain->judge, now_ns + cost_ns, cost_ns);
	bool decides = drain->state == DRAIN_WAITING && next_ns < now_ns + cost_ns + gap_ns;

	target_want_sample(drain->target, decides ? next_ns : now_ns + gap_ns / 2);
	timer_set(drain->step, decides ? next_ns : now_ns + gap_ns);
}

static void wait_on(struct drain *drain, const struct decision *decision)
{
	bool pauses = decision->next != drain->state && drain_state_paused(decision->next);

	drain_set_state(drain, decision->next, decision->reason);
	barriers_set(drain, drain->terms.options, false);
	sample_schedule(drain);
	if (pauses)
		drain_emit(drain, EVENT_PAUSED);
}

/* Seals the service, and schedules the sample that decides whether the signal is sent. */
static void seal(struct drain *drain, const struct decision *decision)
{
	drain_set_state(drain, decision->next, decision->reason);
	barriers_set(drain, drain->terms.options, !handover_needs_no_seal(drain));
	drain->sampling.since_ns = clock_now_ns() + SEAL_TRANSIT_NS;
	target_want_sample(drain->target, drain->sampling.since_ns);
	timer_set(drain->step, drain->sampling.since_ns);
}

static void wait_again(struct drain *drain, const struct decision *decision)
{
	stopping_cancel(drain);
	drain->sampling.since_ns = clock_now_ns();
	wait_on(drain, decision);
}

static bool step_is_put_off(struct drain *drain)
{
	if (!drain->setup.terms_may_be_stale(drain->setup.context))
		return false;
	timer_set(drain->step, 0);
	return true;
}

static int decision_carry_out(struct drain *drain, const struct decision *decision)
{
	bool stays = decision->next == drain->state;

	if (step_is_put_off(drain))
		return 0;
	switch (decision->next) {
	case DRAIN_STARTING:
		wait_again(drain, decision);
		return 0;
	case DRAIN_QUERYING_UNIT:
		if (!drain->container.is_in_use)
			delegation_query(drain);
		wait_on(drain, decision);
		return 0;
	case DRAIN_WAITING:
	case DRAIN_PAUSED:
	case DRAIN_PAUSED_CUTTING:
		wait_on(drain, decision);
		return 0;
	case DRAIN_SEALED:
	case DRAIN_TAKING_OVER:
		seal(drain, decision);
		return 0;
	case DRAIN_DELEGATING:
		return stays ? 0 : stopping_delegate(drain, decision->reason);
	case DRAIN_DELEGATED:
		if (stays)
			return stopping_advance(drain);
		stopping_note_delegated(drain, decision->reason);
		return 0;
	case DRAIN_SIGNALLED:
		return stays ? stopping_advance(drain) : stopping_signal(drain, decision->reason);
	case DRAIN_KILLED:
		stopping_kill(drain, decision->reason);
		return 0;
	default:
		drain_end(drain, decision->end, decision->reason);
		return 0;
	}
}

static bool service_has_exited(struct drain *drain)
{
	if (drain->has_caller_inside && escalation_survey(&drain->escalation))
		return false;
	return escalation_is_over(&drain->escalation);
}

/* Returns false, with the next step scheduled, if no sample is due yet. */
static bool sample_is_due(struct drain *drain)
{
	if (clock_now_ns() < drain->sampling.since_ns) {
		timer_set(drain->step, drain->sampling.since_ns);
		return false;
	}
	if (sampling_can_wait(drain)) {
		timer_set(drain->step, judge_next_sample_ns(&drain->judge, clock_now_ns(), 0));
		return false;
	}
	return true;
}

static void handover_consider(struct drain *drain, struct drain_inputs *inputs)
{
	drain->report.handed_over = handover_is_due(drain) && inputs->verdict != VERDICT_DRAINED;
	if (!drain->report.handed_over)
		return;
	inputs->verdict = VERDICT_DRAINED;
	inputs->is_busy = false;
}

static int step_waiting(struct drain *drain)
{
	struct drain_inputs inputs;
	struct decision decision;

	if (drain->state != DRAIN_QUERYING_UNIT && drain->report.phase != PHASE_SEALED)
		delegation_forget_main_pid(drain);
	/* If that fails, the drain goes on with the profile that it had. */
	if (profiling_is_stale(drain))
		terms_apply(drain, &drain->terms);
	inputs = step_inputs_gather(drain);
	inputs.is_empty = service_has_exited(drain);
	if (!inputs.is_empty) {
		if (!sample_is_due(drain))
			return 0;
		profiling_step(drain);
		/* A sample that fails is incomplete, and so holds the drain until the timeout. */
		sampling_take(drain);
		notify_clients_step(drain);
		probing_step(drain);
		letting_go_step(drain);
		consuming_step(drain);
		drain_emit_warnings(drain);
		inputs.verdict = judge_sample(&drain->judge, &drain->report.seen);
		inputs.is_busy = sampling_found_work(drain);
		handover_consider(drain, &inputs);
		explaining_step(drain);
	}

	decision = machine_on_step(drain->state, &inputs);
	if (!inputs.is_empty)
		drain->report.timed_out = decision.timed_out;
	return decision_carry_out(drain, &decision);
}

static int step_stopping(struct drain *drain)
{
	struct drain_inputs inputs;
	struct decision decision;
	int err = escalation_survey(&drain->escalation);

	if (err)
		return err;
	if (drain->state != DRAIN_DELEGATING) {
		gate_admit_successors(drain->gate);
		letting_go_step_stopping(drain);
		consuming_step_stopping(drain);
	}
	inputs = step_inputs_gather(drain);
	inputs.is_empty = escalation_is_over(&drain->escalation);
	inputs.awaits_proxy = inputs.is_empty && stopping_awaits_proxy(drain);
	decision = machine_on_step(drain->state, &inputs);
	return decision_carry_out(drain, &decision);
}

/* From the signal on, the drain only polls the cgroup, and judges no more samples. */
static bool drain_polls(const struct drain *drain)
{
	return drain->state == DRAIN_DELEGATING || drain_state_is_stopping(drain->state);
}

void drain_step(struct drain *drain)
{
	if (step_is_put_off(drain))
		return;
	drain_renew_gates(drain);
	if (drain_polls(drain) ? step_stopping(drain) : step_waiting(drain))
		drain_fail(drain);
	else if (drain_polls(drain))
		stopping_schedule_poll(drain);
}
