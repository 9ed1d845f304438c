// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The watch of a dry run. forecasting.c draws the conclusions. */
#include "drain/rehearsal.h"

#include <sys/param.h>

#include "base/auto.h"
#include "drain/drain_private.h"
#include "drain/forecasting.h"

/* This is long enough to probe a TLS library, and to see a worker that polls fetch again. */
#define WATCH_NS (3 * SECOND_NS)

/* CPU use and file writes show only as a difference between two samples. */
#define WATCH_MIN_NS (200 * MS_NS)

struct rehearsal {
	struct drain *drain;
	struct forecast forecast;
	uint64_t began_ns;
	uint64_t ends_ns;
	uint64_t earlier_replies;
};

/* A consumer gate that is given a broker closes at once, whereas one with none only watches. */
static struct options options_without_consumers(struct options options)
{
	size_t kept = 0;

	for (size_t i = 0; i < options.listed_count; i++)
		if (options.listed[i].id != OPTION_CONSUMER)
			options.listed[kept++] = options.listed[i];
	options.listed_count = kept;
	options.given[OPTION_CONSUMER] = NULL;
	return options;
}

static int sample_take(struct rehearsal *rehearsal)
{
	struct drain *drain = rehearsal->drain;
	int err;

	if (drain->has_caller_inside && !escalation_survey(&drain->escalation))
		target_set_bystanders(drain->target, &drain->escalation.present);
	err = drain->consuming.gate ? consumer_gate_sample(drain->consuming.gate, clock_now_ns()) :
				      target_sample(drain->target, clock_now_ns());
	drain->report.seen = *target_snapshot(drain->target);
	forecast_note_sample(&rehearsal->forecast, drain);
	return err;
}

static void on_step(int fd, short what, void *context)
{
	struct rehearsal *rehearsal = context;
	struct drain *drain = rehearsal->drain;
	uint64_t now_ns = clock_now_ns(), gap_ns;

	(void)fd;
	(void)what;
	profiling_step(drain);
	/* A sample that fails is incomplete, and the report says so. */
	sample_take(rehearsal);
	if (now_ns >= rehearsal->ends_ns && forecast_next_state(drain) != DRAIN_QUERYING_UNIT) {
		event_base_loopbreak(drain->setup.loop);
		return;
	}
	gap_ns = judge_sample_gap_ns(&drain->judge, target_findings(drain->target)->cost_ns);
	timer_set(drain->step, MIN(clock_now_ns() + gap_ns,
				   now_ns < rehearsal->ends_ns ? rehearsal->ends_ns : FOREVER));
}

/* This is terms_start(), less all that touches the service. */
static int watch_begin(struct rehearsal *rehearsal, const struct options *options)
{
	struct drain *drain = rehearsal->drain;
	int err = target_open(&drain->target, drain->setup.observer, drain->setup.group, options);

	err = err ?: target_configure(drain->target, options, drain->terms.asked_ns);
	err = err ?: target_track(drain->target) ?: target_trace_writes(drain->target);
	err = err ?: terms_set_drain_mode(drain, &drain->terms);
	if (err)
		return err;
	if (consumer_gate_new(&drain->consuming.gate, drain->target, target_rules(drain->target)))
		log_debug("%s: workers are not looked for: %s", drain->report.cgroup,
			  failure_text());
	rehearsal->began_ns = clock_now_ns();
	rehearsal->earlier_replies = target_count_replies(drain->target);
	rehearsal->ends_ns = MAX(MIN(rehearsal->began_ns + WATCH_NS, drain->judge.deadline_ns),
				 rehearsal->began_ns + MIN(WATCH_MIN_NS, options->timeout_ns));
	err = sample_take(rehearsal);
	probing_begin(drain, options);
	return err;
}

static int terms_rehearse(struct rehearsal *rehearsal, const struct drain_terms *terms)
{
	AUTO(profile_choice_free) struct profile_choice choice = {};
	struct drain *drain = rehearsal->drain;
	int err = profiling_choose(drain, terms->options, &choice);
	struct options watching =
		options_without_consumers(profile_fill_options(choice.profile, terms->options));

	if (err)
		return err;
	explain(drain->report.cgroup, "profile: %s",
		profile_choice_explain(&choice, terms->options).text);
	profiling_adopt(drain, &choice);
	drain->terms = *terms;
	drain->report.options = terms->options;
	drain->judge = judge_new(terms->options, terms->asked_ns);
	container_note_terms(drain);
	if (forecast_next_state(drain) == DRAIN_QUERYING_UNIT && !drain->container.is_in_use)
		delegation_query(drain);
	if (watching.tls == TLS_ANNOUNCE)
		watching.tls = TLS_READ;
	return watch_begin(rehearsal, &watching);
}

int rehearsal_start(struct rehearsal **started, const struct rehearsal_setup *setup)
{
	struct rehearsal *rehearsal = NEW(struct rehearsal);
	struct drain *drain = drain_new(&(struct drain_setup){
		.loop = setup->loop, .observer = setup->observer, .group = setup->group });
	int err;

	rehearsal->drain = drain;
	/* Whatever wakes the drain now wakes us, so drain_step() never runs. */
	event_assign(drain->step, setup->loop, -1, 0, on_step, rehearsal);
	drain_spare(drain, getpid());
	if (setup->standin)
		drain_spare(drain, setup->standin);
	err = terms_rehearse(rehearsal, &setup->terms);
	if (err)
		rehearsal_free(&rehearsal);
	else
		timer_set(drain->step, 0);
	*started = rehearsal;
	return err;
}

void rehearsal_free(struct rehearsal **freed)
{
	if (!*freed)
		return;
	drain_free(&(*freed)->drain);
	forecast_free(&(*freed)->forecast);
	free(*freed);
	*freed = NULL;
}

int rehearsal_conclude(struct rehearsal *rehearsal, struct forecast **forecast)
{
	struct drain *drain = rehearsal->drain;

	*forecast = &rehearsal->forecast;
	rehearsal->forecast.watched_ns = clock_now_ns() - rehearsal->began_ns;
	rehearsal->forecast.replies = drain->report.seen.replies - rehearsal->earlier_replies;
	return forecast_complete(*forecast, drain);
}

const struct target *rehearsal_target(const struct rehearsal *rehearsal)
{
	return rehearsal->drain->target;
}
