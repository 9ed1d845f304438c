// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The life cycle of a drain, and its place on the event loop. */
#include <sys/param.h>

#include "base/auto.h"
#include "drain/drain_private.h"
#include "drain/suspension.h"

static void on_step(int fd, short what, void *context)
{
	(void)fd;
	(void)what;
	drain_step(context);
}

static void progress_schedule(struct drain *drain)
{
	uint64_t seconds = (clock_now_ns() - drain->began_ns) / SECOND_NS;

	timer_set(drain->progress, drain->began_ns + (seconds + 1) * SECOND_NS);
}

static void on_progress(int fd, short what, void *context)
{
	(void)fd;
	(void)what;
	progress_schedule(context);
	drain_emit(context, EVENT_PROGRESS);
}

struct drain *drain_new(const struct drain_setup *setup)
{
	struct drain *drain = NEW(struct drain);

	drain->setup = *setup;
	drain->report.cgroup = setup->group->name;
	drain->escalation.group = setup->group;
	drain->step = must(evtimer_new(setup->loop, on_step, drain));
	drain->progress = must(evtimer_new(setup->loop, on_progress, drain));
	delegation_init(drain);
	return drain;
}

void drain_free(struct drain **freed)
{
	struct drain *drain = *freed;

	if (!drain)
		return;
	drain_detach(drain);
	event_free(drain->step);
	event_free(drain->progress);
	escalation_free(&drain->escalation);
	profile_choice_free(&drain->profiling.choice);
	topics_free(&drain->explaining.topics);
	accounting_free(&drain->accounting);
	account_free(&drain->report.account);
	process_list_free(&drain->report.awaited);
	process_list_free(&drain->report.killed);
	free(drain);
	*freed = NULL;
}

static int drain_start(struct drain *drain, const struct drain_terms *terms)
{
	int err;

	suspension_sweep(drain->setup.group);
	err = cgroup_events_subscribe(&drain->emptied, drain->setup.loop, drain->setup.group,
				      on_step, drain);
	err = err ?: terms_apply(drain, terms);
	if (err) {
		failure_add_aftermath(drain);
		drain_detach(drain);
	}
	drain->began_ns = terms->asked_ns;
	return err;
}

static void terms_adopt(struct drain *drain, const struct drain_terms *terms)
{
	if (drain->state == DRAIN_IDLE)
		drain->judge = judge_new(terms->options, terms->asked_ns);
	else
		drain->judge =
			judge_carry_over(&drain->judge, options_strength(drain->terms.options),
					 terms->options, terms->asked_ns);
	drain->explaining.tells_settings |= drain->state != DRAIN_IDLE;
	drain->terms = *terms;
	drain->report.options = terms->options;
	container_note_terms(drain);
	timer_set(drain->step, 0);
	progress_schedule(drain);
}

static int wait_begin(struct drain *drain, const struct drain_terms *terms, const char *reason)
{
	int err;

	if (drain->state == DRAIN_IDLE) {
		err = drain_start(drain, terms);
	} else {
		stopping_cancel(drain);
		err = terms_apply(drain, terms);
		/* Applying terms lifts the seal even if it fails, so leave the sealed state. */
		if (drain->report.phase == PHASE_SEALED)
			drain_set_state(drain, DRAIN_STARTING, reason);
	}
	if (err)
		return err;
	terms_adopt(drain, terms);
	drain->report.timed_out = false;
	drain_set_state(drain, DRAIN_STARTING, reason);
	drain_emit(drain, EVENT_STARTED);
	return 0;
}

int drain_set_terms(struct drain *drain, const struct drain_terms *terms)
{
	struct decision decision = machine_on_terms(drain->state, terms->options);

	if (drain->state == DRAIN_ENDED)
		return 0;
	if (decision.next == DRAIN_STARTING)
		return wait_begin(drain, terms, decision.reason);

	terms_adopt(drain, terms);
	if (decision.next == DRAIN_ENDED)
		drain_end(drain, decision.end, decision.reason);
	else if (drain->report.phase == PHASE_SIGNALLED)
		drain->kill_ns = MIN(drain->kill_ns, container_kill_ns(drain, clock_now_ns()));
	return 0;
}

void drain_spare(struct drain *drain, pid_t caller)
{
	vector_append(&drain->escalation.callers, caller);
	drain->has_caller_inside |= cgroup_has_process(drain->setup.group, caller);
}

void drain_assume_signalled(struct drain *drain, bool it_cut_work)
{
	drain->report.took_over |= !drain->report.signal;
	drain->report.account.is_partial = drain->report.took_over;
	drain->report.cuts_work |= it_cut_work;
}

void drain_set_unseen_work(struct drain *drain, const char *reason)
{
	drain->sampling.unseen_work = reason;
}

void drain_abort(struct drain *drain, const char *reason)
{
	if (drain->state != DRAIN_ENDED)
		drain_end(drain, END_ABORTED, reason);
}
