// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sends a profile's second signal to a program that has outlived its first. */
#include "drain/drain_private.h"

/* Whether the signal can come early is asked this often. */
#define SAMPLE_GAP_NS (250 * MS_NS)

static void signal_send(struct drain *drain, int signal)
{
	if (!escalation_signal_again(&drain->escalation, signal))
		return;
	drain->report.second_signal = signal;
	escalation_list_awaited(&drain->escalation, &drain->report.awaited);
	drain->report.cuts_work |= sample_has_known_work(target_snapshot(drain->target));
	accounting_doubt(drain, target_snapshot(drain->target));
	drain_emit(drain, EVENT_SIGNALLED_AGAIN);
}

/* A client that connects for a few queries, with pauses between them, is spared. */
static bool titles_stay_idle(struct drain *drain, uint64_t now_ns)
{
	struct profiling *profiling = &drain->profiling;

	if (!profile_choice_shows_idle(&profiling->choice, &drain->escalation.present)) {
		profiling->idle_since_ns = 0;
		return false;
	}
	profiling->idle_since_ns = profiling->idle_since_ns ?: now_ns;
	return now_ns >= time_after(profiling->idle_since_ns, drain->terms.options->settle_ns);
}

static bool work_may_be_open(struct drain *drain, uint64_t now_ns)
{
	return target_sample(drain->target, now_ns) ||
	       sample_has_known_work(target_snapshot(drain->target));
}

bool second_signal_applies(const struct drain *drain)
{
	return drain->profiling.reliance >= RELIES_FOR_SECOND_SIGNAL &&
	       drain->profiling.choice.profile->second_signal;
}

void second_signal_step(struct drain *drain)
{
	struct profiling *profiling = &drain->profiling;
	const struct profile *profile = profiling->choice.profile;
	uint64_t now_ns = clock_now_ns();
	struct second_signal_times times;

	if (!second_signal_applies(drain) || drain->report.second_signal)
		return;
	times = profile_second_signal_times(profile, drain->terms.options, drain->signalled_ns,
					    drain->kill_ns);
	if (now_ns >= times.last_ns) {
		target_sample(drain->target, now_ns);
		signal_send(drain, profile->second_signal);
		return;
	}
	if (now_ns < profiling->sample_due_ns)
		return;
	profiling->sample_due_ns = now_ns + SAMPLE_GAP_NS;
	if (now_ns < times.idle_ns && !titles_stay_idle(drain, now_ns))
		return;
	/* A sample takes time, in which a transaction may begin, so the titles are read again. */
	if (!work_may_be_open(drain, now_ns) &&
	    (now_ns >= times.idle_ns || titles_stay_idle(drain, now_ns)))
		signal_send(drain, profile->second_signal);
}
