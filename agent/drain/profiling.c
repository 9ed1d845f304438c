// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Keeps a drain's profile, and decides how far its wait and its signal can go by it. */
#include <signal.h>
#include <sys/param.h>

#include "base/auto.h"
#include "drain/drain_private.h"

/* A service that is still starting may not be its real program yet. The gaps double from here. */
#define REVIEW_GAP_MIN_NS (250 * MS_NS)

int profiling_choose(struct drain *drain, const struct options *options,
		     struct profile_choice *choice)
{
	int err = profile_choose(choice, options, drain->setup.group, &drain->escalation.callers);

	if (*choice->warning.text)
		drain_warn(drain, WARNING_PROFILE, choice->warning.text);
	return err;
}

void profiling_adopt(struct drain *drain, struct profile_choice *choice)
{
	struct profiling *profiling = &drain->profiling;

	profile_choice_free(&profiling->choice);
	profiling->choice = *choice;
	*choice = (struct profile_choice){};
	profiling->reliance = RELIES_ON_NOTHING;
	profiling->review_gap_ns = MAX(profiling->review_gap_ns, REVIEW_GAP_MIN_NS);
	profiling->review_ns = clock_now_ns() + profiling->review_gap_ns;
	drain->report.profile = profile_choice_name(&profiling->choice);
}

static bool program_is_running(const struct profile_choice *choice)
{
	vector_each(process, &choice->processes)
		if (process_signal(process, 0) == -ESRCH)
			return false;
	return choice->processes.count;
}

bool profiling_is_stale(struct drain *drain)
{
	AUTO(profile_choice_free) struct profile_choice fresh = {};
	struct profiling *profiling = &drain->profiling;
	const struct profile_choice *choice = &profiling->choice;
	bool is_quiet = drain->report.seen.taken_ns && !snapshot_inflight(&drain->report.seen);
	/* The signal may follow a quiet sample sooner than the next review. */
	bool is_due = clock_now_ns() >= profiling->review_ns ||
		      (is_quiet && !profiling->was_reviewed_quiet);

	if (drain->state != DRAIN_WAITING || !is_due)
		return false;
	profiling->was_reviewed_quiet = is_quiet;
	profiling->review_gap_ns *= 2;
	profiling->review_ns = clock_now_ns() + profiling->review_gap_ns;
	/* A probe that runs beside the program for a moment is no reason to drop its profile. */
	if (program_is_running(choice) &&
	    (choice->catches_signal || !profile_concerns_signal(choice->profile)))
		return false;
	if (profiling_choose(drain, drain->terms.options, &fresh) || !fresh.processes.count)
		return false;
	return !program_is_running(choice) || fresh.catches_signal;
}

/* A unit's KillSignal= is not known, so there a profile never changes the signal. */
static void unit_facts_add(const struct drain *drain, struct stop_facts *facts)
{
	const struct options *options = drain->terms.options;

	if ((!options->unit && !options->self) ||
	    (drain->delegation.status == UNIT_UNMANAGED && !drain->terms.sole_victim))
		return;
	facts->own_signal = options->signal;
	facts->is_ours &=
		!options->unit || options->given[OPTION_SIGNAL] || options->given[OPTION_SIGNAL_TO];
}

static void container_facts_add(struct drain *drain, struct stop_facts *facts)
{
	const struct container_link *link = &drain->container;

	if (!link->is_in_use)
		return;
	if (link->is_described && link->described.has_stop_signal)
		facts->own_signal = link->described.stop_signal;
	if (!drain->escalation.present.count)
		escalation_survey(&drain->escalation);
	facts->is_ours &= link->status == UNIT_UNMANAGED && !container_first_victim(drain, false);
}

static enum reliance reliance_find(struct drain *drain)
{
	const struct profile_choice *choice = &drain->profiling.choice;
	struct stop_facts facts = {
		.was_named = !profile_option_is(drain->terms.options, "auto"),
		.is_alone = choice->is_alone,
		.catches_signal = choice->catches_signal,
	};

	if (!choice->profile || !profile_concerns_signal(choice->profile))
		return RELIES_ON_NOTHING;
	facts.is_ours = program_is_running(choice);
	unit_facts_add(drain, &facts);
	container_facts_add(drain, &facts);
	return profile_reliance(choice->profile, drain->terms.options, &facts);
}

void profiling_step(struct drain *drain)
{
	const struct options *options = drain->terms.options;
	struct profiling *profiling = &drain->profiling;
	bool awaits;

	profiling->reliance = reliance_find(drain);
	awaits = profiling->reliance == RELIES_FOR_WORK &&
		 profiling->choice.profile->awaits_transactions;
	/* A quiet Unix connection is a silent session too. If this fails, the next step tries
	 * again. */
	target_set_awaits_transactions(
		drain->target, awaits,
		awaits && !options->given[OPTION_UNIX_BUSY] ? 0 : options->unix_busy_ns);
}

bool profiling_lets_handler_work(struct drain *drain)
{
	struct profile assumed = { .options = { .signal = SIGTERM, .signal_to = SIGNAL_TO_MAIN },
				   .drains_itself = true };
	struct stop_facts facts = { .is_ours = true, .is_alone = true, .catches_signal = true };

	unit_facts_add(drain, &facts);
	container_facts_add(drain, &facts);
	return profile_reliance(&assumed, drain->terms.options, &facts) == RELIES_FOR_WORK;
}

struct first_signal profiling_address(struct drain *drain)
{
	const struct profile_choice *choice = &drain->profiling.choice;
	const struct options *options = drain->terms.options;
	struct first_signal first = { container_stop_signal(drain), options->signal_to };

	if (drain->profiling.reliance == RELIES_ON_NOTHING)
		return first;
	escalation_single_out(&drain->escalation, &choice->processes, first.signal);
	drain->escalation.awaits_event_loop = choice->profile->prefetches;
	first.signal = choice->profile->options.signal;
	if (!options->given[OPTION_SIGNAL_TO])
		first.to = choice->profile->options.signal_to;
	return first;
}
