// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Explains, for --verbose, what a drain goes by and what it is waiting for. */
#include <string.h>

#include "base/auto.h"
#include "drain/drain_private.h"
#include "options/settings.h"
#include "policy/work_words.h"

static const char *reliance_text(const struct profiling *profiling)
{
	const struct profile_choice *choice = &profiling->choice;

	if (profiling->reliance == RELIES_FOR_WORK)
		return "applies, and the program is trusted to act on it as the profile says";
	if (profiling->reliance != RELIES_ON_NOTHING)
		return "applies, but no work is left to the program";
	if (!choice->catches_signal)
		return "does not apply, as the program has no handler for it";
	return "does not apply, as an option, a manager or another program decides the signal";
}

static void fact_tell(struct drain *drain, const char *topic, const char *text)
{
	topics_remark(&drain->explaining.topics, &(struct remark){ .topic = topic, .text = text });
}

static void terms_tell(struct drain *drain)
{
	const struct profile *profile = drain->profiling.choice.profile;
	struct options filled = profile_fill_options(profile, drain->terms.options);
	AUTO_FREE char *settings = options_settings(&filled);
	AUTO_FREE char *asked = options_settings(drain->terms.options);

	fact_tell(drain, "profile",
		  profile_choice_explain(&drain->profiling.choice, drain->terms.options).text);
	if (drain->explaining.tells_settings || strcmp(settings, asked) != 0)
		fact_tell(drain, "settings in force", settings);
	if (profile && profile_concerns_signal(profile) &&
	    options_strength(drain->terms.options) >= STRENGTH_STOP)
		fact_tell(drain, "the profile's signal", reliance_text(&drain->profiling));
}

static void wait_tell(struct drain *drain)
{
	const struct snapshot *seen = &drain->report.seen;
	const struct judge *judge = &drain->judge;
	uint64_t was_quiet_since_ns = drain->explaining.quiet_since_ns;
	struct string settle = duration_string(judge_settle_ns(judge)), text;

	drain->explaining.quiet_since_ns = judge->quiet_since_ns;
	if (seen->incomplete) {
		text = string_format("cannot tell what is in flight, as %s", seen->incomplete);
	} else if (snapshot_inflight(seen)) {
		text = string_format("held by %s", inflight_string(seen).text);
	} else if (was_quiet_since_ns && was_quiet_since_ns < judge->quiet_since_ns) {
		text = string_format("settling starts over, as there was work between two samples");
	} else if (judge->earliest_ns > time_after(judge->quiet_since_ns, judge_settle_ns(judge))) {
		text = string_format("nothing is in flight, but --min-wait has not passed");
	} else {
		text = string_format("nothing is in flight, which has to last for %s%s",
				     settle.text,
				     judge_settle_ns(judge) > judge->settle_ns ?
					     ", to outlast the gaps between requests" :
					     "");
	}
	fact_tell(drain, "wait", text.text);
}

static const char *fetches_text(const struct consuming *consuming)
{
	const struct consumer_slot *slot = consumer_gate_slot(consuming->gate);

	if (!slot->finds_workers)
		return "the brokers of --consumer are kept from giving it new messages";
	if (consuming->yields_to_requests)
		return "its fetches from Redis pass, as a request may be waiting for one";
	if (slot->only_watches)
		return "it fetches jobs from Redis, and is not kept from that";
	return "it fetches jobs from Redis, and its next fetches are held back";
}

void explaining_step(struct drain *drain)
{
	struct topics *topics = &drain->explaining.topics;

	if (!topics_begin(topics, drain->report.cgroup, clock_now_ns()))
		return;
	terms_tell(drain);
	if (consumer_gate_is_in_use(drain->consuming.gate))
		fact_tell(drain, "worker", fetches_text(&drain->consuming));
	if (drain->report.handed_over)
		fact_tell(drain, "handover",
			  "the program finishes what is left by itself, after its signal");
	wait_tell(drain);
	topics_end(topics);
}

void drain_explain_so_far(struct drain *drain)
{
	if (drain->state == DRAIN_IDLE || drain->state == DRAIN_ENDED)
		return;
	explain(drain->report.cgroup, "the drain began %s ago, and its state is %s",
		duration_string(clock_now_ns() - drain->began_ns).text,
		drain_state_name(drain->state));
	gate_explain(drain->gate);
	drain->explaining.tells_settings = true;
}
