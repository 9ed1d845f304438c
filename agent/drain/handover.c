// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Decides when work is left to the program's own shutdown. Clients that keep asking, and that we
 * cannot tell to leave, would hold a drain to its timeout. The program may be able to tell them.
 */
#include <signal.h>
#include <sys/param.h>

#include "drain/drain_private.h"

/* A quick call or two beside slow ones is no reason to stop waiting for those. */
#define RESTLESS_REPLIES_MIN 10

/* The shutdown would never read a message that came just after the signal. */
static bool worker_can_take_over(const struct drain *drain)
{
	const struct snapshot *seen = &drain->report.seen;

	vector_each(out, &target_findings(drain->target)->evidence.outbound)
		if (process_list_find(&drain->profiling.choice.processes,
				      (pid_t)out->through.pid) &&
		    worker_expects_message(target_jobs(drain->target), out))
			return false;
	return seen->taken_ns >= drain->judge.earliest_ns && !seen->incomplete &&
	       !snapshot_requests(seen) && !seen->counts.work[WORK_BUSY_FILE];
}

/* We see the work from before `since_ns` to its end, as the program's patience may be short. */
static bool only_new_work_is_left(struct drain *drain, uint64_t since_ns)
{
	struct profiling *profiling = &drain->profiling;
	const struct snapshot *seen = &drain->report.seen;

	if (!profiling->awaited_ns || sample_has_work_to_await(seen, since_ns)) {
		profiling->awaited_ns = seen->taken_ns;
		return false;
	}
	/* A target that has been quiet since then is about to drain in the usual way. */
	return seen->taken_ns >= drain->judge.earliest_ns &&
	       MIN(drain->judge.quiet_since_ns, seen->taken_ns) >=
		       time_after(profiling->awaited_ns, drain->judge.settle_ns);
}

/* Few drains get as far as this, and by then the program has long set up its signals. */
static enum term_handler handler_find(struct drain *drain)
{
	struct profiling *profiling = &drain->profiling;

	if (!profile_option_is(drain->terms.options, "auto") || profiling->choice.profile ||
	    container_stop_signal(drain) != SIGTERM)
		return HANDLER_NONE;
	if (!profiling->knows_handler)
		profiling->handler =
			target_term_handler(drain->setup.group, &drain->escalation.callers);
	profiling->knows_handler = true;
	return profiling->handler;
}

/* A handler is no promise, so the clients first get some time to pause or to leave. */
static bool handler_can_take_over(struct drain *drain)
{
	const struct snapshot *seen = &drain->report.seen;
	uint64_t due_ns = time_after(drain->terms.asked_ns, handler_delay_ns(drain->terms.options));

	return seen->taken_ns >= due_ns && only_new_work_is_left(drain, due_ns) &&
	       seen->replies - drain->accounting.earlier_replies >= RESTLESS_REPLIES_MIN &&
	       sample_has_restless_clients(seen) && handler_find(drain) == HANDLER_OWN &&
	       profiling_lets_handler_work(drain);
}

bool handover_is_due(struct drain *drain)
{
	const struct profile *profile = drain->profiling.choice.profile;
	bool profile_says_so =
		drain->profiling.reliance == RELIES_FOR_WORK && profile->drains_itself;

	if (drain->terms.options->gate == GATE_OPEN || (profile && !profile_says_so)) {
		drain->profiling.awaited_ns = 0;
		return false;
	}
	if (!profile)
		return handler_can_take_over(drain);
	/* While we waited for its jobs, it would begin the next from those that it has in hand. */
	if (profile->prefetches)
		return worker_can_take_over(drain);
	return only_new_work_is_left(drain, drain->began_ns);
}

/*
 * A program that drains itself would serve the requests that a seal drops. At the timeout, that is
 * assumed of any that may: if it does not, each restless client loses a request with a seal too.
 */
bool handover_needs_no_seal(struct drain *drain)
{
	if (drain->report.handed_over)
		return true;
	if (!drain->report.timed_out || !sample_has_restless_clients(&drain->report.seen))
		return false;
	if (drain->profiling.choice.profile)
		return drain->profiling.choice.profile->drains_itself;
	return handler_find(drain) != HANDLER_NONE;
}
