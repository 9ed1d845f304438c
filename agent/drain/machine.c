// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "drain/machine.h"

#define TO(state) (1U << DRAIN_##state)

/* While a drain judges samples, new terms or the next sample can lead to any of these. */
#define AFTER_SAMPLE                                                                        \
	(TO(STARTING) | TO(WAITING) | TO(PAUSED_CUTTING) | TO(QUERYING_UNIT) | TO(SEALED) | \
	 TO(TAKING_OVER) | TO(ENDED))

/* clang-format off */
static const struct {
	const char *name;
	enum drain_phase phase;
	unsigned int successors;
} states[DRAIN_STATES] = {
	[DRAIN_IDLE]           = { "idle",           PHASE_WAITING,   TO(STARTING) | TO(ENDED) },
	[DRAIN_STARTING]       = { "starting",       PHASE_WAITING,   AFTER_SAMPLE | TO(PAUSED) },
	[DRAIN_WAITING]        = { "waiting",        PHASE_WAITING,   AFTER_SAMPLE | TO(PAUSED) },
	[DRAIN_PAUSED]         = { "paused",         PHASE_WAITING,   TO(STARTING) | TO(ENDED) },
	[DRAIN_PAUSED_CUTTING] = { "paused-cutting", PHASE_WAITING,   AFTER_SAMPLE | TO(PAUSED) },
	[DRAIN_QUERYING_UNIT]  = { "querying-unit",  PHASE_WAITING,   AFTER_SAMPLE },
	[DRAIN_SEALED]         = { "sealed",         PHASE_SEALED,    AFTER_SAMPLE | TO(SIGNALLED) | TO(DELEGATING) },
	[DRAIN_TAKING_OVER]    = { "taking-over",    PHASE_SEALED,    TO(STARTING) | TO(PAUSED_CUTTING) | TO(SIGNALLED) | TO(ENDED) },
	[DRAIN_DELEGATING]     = { "delegating",     PHASE_SEALED,    TO(STARTING) | TO(DELEGATED) | TO(SIGNALLED) | TO(ENDED) },
	[DRAIN_DELEGATED]      = { "delegated",      PHASE_SIGNALLED, TO(SIGNALLED) | TO(KILLED) | TO(ENDED) },
	[DRAIN_SIGNALLED]      = { "signalled",      PHASE_SIGNALLED, TO(KILLED) | TO(ENDED) },
	[DRAIN_KILLED]         = { "killed",         PHASE_KILLED,    TO(ENDED) },
	[DRAIN_ENDED]          = { "ended",          PHASE_ENDED,     0 },
};
/* clang-format on */

bool machine_allows(enum drain_state from, enum drain_state to)
{
	return from == to || states[from].successors & 1U << to;
}

const char *drain_state_name(enum drain_state state)
{
	return states[state].name;
}

enum drain_phase drain_state_phase(enum drain_state state)
{
	return states[state].phase;
}

enum paused drain_state_paused(enum drain_state state)
{
	if (state == DRAIN_PAUSED)
		return PAUSED_DRAINED;
	return state == DRAIN_PAUSED_CUTTING ? PAUSED_CUTTING : PAUSED_NOT;
}

bool drain_state_is_stopping(enum drain_state state)
{
	return states[state].phase == PHASE_SIGNALLED || states[state].phase == PHASE_KILLED;
}

static struct decision go(enum drain_state next, const char *reason)
{
	return (struct decision){ .next = next, .reason = reason };
}

static struct decision end(enum drain_end how, const char *reason)
{
	return (struct decision){ .next = DRAIN_ENDED, .reason = reason, .end = how };
}

bool drain_may_leave_gate(const struct options *options)
{
	return options->verb == VERB_SUSPEND || options->on_timeout == ON_TIMEOUT_LEAVE;
}

bool stop_heeds_kill_mode(const struct options *options)
{
	return (options->unit || options->self) && !options->given[OPTION_SIGNAL_TO];
}

/*
 * systemd knows the unit's own way to stop, and does not restart what it has stopped. But a caller
 * inside the unit would be killed with it, or is its ExecStop=, which systemd is waiting for.
 */
static bool stop_is_for_systemd(const struct drain_inputs *in)
{
	return in->unit == UNIT_MANAGED && in->options->unit && !in->has_caller_inside &&
	       !in->options->given[OPTION_SIGNAL] && !in->options->given[OPTION_SIGNAL_TO];
}

/* A runtime signals only the container's first process, and has no use for --signal-to. */
static bool stop_is_for_runtime(const struct drain_inputs *in)
{
	return in->unit == UNIT_MANAGED && in->is_container && !in->has_caller_inside &&
	       !in->options->given[OPTION_SIGNAL_TO];
}

static const char *wait_end_reason(const struct drain_inputs *in)
{
	if (in->options->now)
		return "--now skips the wait";
	return in->verdict == VERDICT_TIMED_OUT ? "it timed out, with --on-timeout force" :
						  "the wait is over";
}

/* The wait is over, and the service is to be stopped. */
static struct decision stop_decide(enum drain_state state, const struct drain_inputs *in)
{
	if (state == DRAIN_TAKING_OVER)
		return go(DRAIN_SIGNALLED, "the earlier drain's signal stands");
	if (in->unit == UNIT_UNKNOWN && stop_heeds_kill_mode(in->options))
		return go(DRAIN_QUERYING_UNIT, "the unit's settings decide how it is stopped");
	if (in->unit == UNIT_UNKNOWN && in->is_container)
		return go(DRAIN_QUERYING_UNIT, "the container's settings decide how it is stopped");
	if (in->was_signalled)
		return go(DRAIN_TAKING_OVER, "an earlier drain has sent the signal");
	if (state != DRAIN_SEALED)
		return go(DRAIN_SEALED, wait_end_reason(in));
	if (stop_is_for_systemd(in))
		return go(DRAIN_DELEGATING, "systemd manages the unit");
	if (stop_is_for_runtime(in))
		return go(DRAIN_DELEGATING, "the container has a restart policy");
	return go(DRAIN_SIGNALLED, in->verdict == VERDICT_DRAINED ?
					   "one last sample has found no reason to wait" :
					   wait_end_reason(in));
}

static struct decision wait_conclude(enum drain_state state, const struct drain_inputs *in,
				     bool timed_out)
{
	const struct options *options = in->options;

	if (timed_out && options->on_timeout == ON_TIMEOUT_ABORT)
		return end(END_ABORTED, "it timed out, with --on-timeout abort");
	if (timed_out && options->on_timeout == ON_TIMEOUT_LEAVE)
		return end(END_LEFT, "it timed out, with --on-timeout leave");
	if (options->pause != PAUSE_NEVER && (timed_out || in->is_busy))
		return go(DRAIN_PAUSED_CUTTING, "work would be cut, so its plan decides first");
	if (options->pause == PAUSE_ALWAYS)
		return go(DRAIN_PAUSED, "it has drained, and its plan goes next");
	if (options_strength(options) == STRENGTH_WAIT)
		return end(END_DRAINED, "it has drained");
	if (options_strength(options) == STRENGTH_SUSPEND)
		return end(END_SUSPENDED, "it has drained");
	return stop_decide(state, in);
}

static struct decision wait_decide(enum drain_state state, const struct drain_inputs *in)
{
	enum strength strength = options_strength(in->options);
	bool skips_wait =
		strength == STRENGTH_STOP_NOW || (strength == STRENGTH_STOP && in->was_signalled);
	bool timed_out = in->verdict == VERDICT_TIMED_OUT && !skips_wait;
	struct decision decision;

	if (in->is_empty)
		return end(END_EXITED, "the service has exited");
	if (state == DRAIN_PAUSED)
		return go(DRAIN_PAUSED, "its plan has not gone on");
	if (in->verdict == VERDICT_WAIT && !skips_wait)
		return go(DRAIN_WAITING, in->is_busy ? "work is in flight" : "it is settling");

	decision = wait_conclude(state, in, timed_out);
	decision.timed_out = timed_out;
	return decision;
}

static struct decision delegation_decide(const struct drain_inputs *in)
{
	if (in->is_container && (in->unit == UNIT_STOP_QUEUED || in->is_empty))
		return go(DRAIN_SIGNALLED, "the runtime has sent the signal");
	if (in->unit == UNIT_STOP_QUEUED)
		return go(DRAIN_DELEGATED, "systemd has queued the stop");
	if (in->is_empty)
		return go(DRAIN_DELEGATED, "the unit has stopped before systemctl has returned");
	/* The seal has lapsed by now, so the latest sample proves nothing any more. */
	if (in->unit == UNIT_STOP_FAILED)
		return go(DRAIN_STARTING, "its manager has failed, so the signal is ours to send");
	return go(DRAIN_DELEGATING, "its manager has not answered yet");
}

static struct decision stopping_decide(enum drain_state state, const struct drain_inputs *in)
{
	if (in->is_empty && in->awaits_proxy)
		return go(state, "docker-proxy is still listening");
	if (in->is_empty)
		return end(END_STOPPED, "the cgroup is empty");
	if (state == DRAIN_DELEGATED && in->has_caller_inside)
		return go(DRAIN_SIGNALLED, "the unit's ExecStop= is ebbtide, and has joined");
	if (in->now_ns < in->kill_ns)
		return go(state, "processes remain");
	if (state == DRAIN_KILLED)
		return end(END_STUCK, "a process has outlasted SIGKILL");
	return go(DRAIN_KILLED, "the time to exit has run out");
}

struct decision machine_on_step(enum drain_state state, const struct drain_inputs *inputs)
{
	if (state == DRAIN_IDLE || state == DRAIN_ENDED)
		return go(state, "it is not running");
	if (state == DRAIN_DELEGATING)
		return delegation_decide(inputs);
	if (drain_state_is_stopping(state))
		return stopping_decide(state, inputs);
	return wait_decide(state, inputs);
}

struct decision machine_on_terms(enum drain_state state, const struct options *options)
{
	bool is_stop = options_strength(options) >= STRENGTH_STOP;

	if (state == DRAIN_ENDED)
		return go(state, "it is not running");
	if (is_stop && (drain_state_is_stopping(state) || state == DRAIN_DELEGATING))
		return go(state, "the stop goes on");
	if (drain_state_is_stopping(state))
		return end(END_ABORTED, "nobody wants the stop any more");
	return go(DRAIN_STARTING, state == DRAIN_IDLE ?
					  "it was asked for" :
					  "another caller's options, or new ones, are in force");
}
