// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Puts a caller's terms into the kernel. If that fails, the terms that were in force stay so. */
#include <sys/param.h>

#include "base/auto.h"
#include "drain/drain_private.h"
#include "gate/preloaded.h"
#include "policy/layouts.h"
#include "sys/statedir.h"

/* Pauses of 2 to 3 s inside a conversation are common. With the settle time, this covers 5 s. */
#define CONVERSATION_PAUSE_NS (4500 * MS_NS)

/* This is enough for a sample before the settling and one after it. */
#define SAMPLES_SPARE_NS (300 * MS_NS)

/*
 * Whether this stops a socket-activated unit. Its listeners outlive it, so a client that is kept
 * waiting is served by its next start.
 */
bool stop_is_of_activated_unit(const struct drain *drain, const struct options *options)
{
	if (options_strength(options) < STRENGTH_STOP || options->given[OPTION_GATE] ||
	    !text_ends_with(layout_unit_name(drain->setup.group->name).text, ".service"))
		return false;
	vector_each(listener, target_listeners(drain->target))
		if (!listener->foreign && listener->found.ref.holder.start_ns)
			return true;
	return false;
}

bool terms_warn_of_hold(struct drain *drain, const struct options *options)
{
	if (options->gate != GATE_HOLD || listeners_can_be_held(target_listeners(drain->target)))
		return false;
	drain_warn(drain, WARNING_HOLD,
		   "--gate hold cannot bridge a restart on a Unix socket that the service "
		   "made itself: its clients fail until the successor listens. Have it "
		   "listen on TCP, or inherit its socket, as from a systemd socket unit.");
	return true;
}

static int gate_fit(struct drain *drain, const struct drain_terms *terms)
{
	const struct options *options = terms->options;
	uint64_t deadline_ns = time_after(terms->asked_ns, options->timeout_ns);
	int err = gate_set_deadline(drain->gate, MIN(deadline_ns, drain_lease_end_ns(drain)));

	drain->report.holds_for_systemd = stop_is_of_activated_unit(drain, options);
	gate_spare_inherited(drain->gate,
			     drain->report.holds_for_systemd || options->gate == GATE_HOLD);
	if (terms_warn_of_hold(drain, options)) {
		const struct options *in_force = drain->report.options;

		/* It is said before the gate closes, when the first terms are not in force yet. */
		drain->report.options = in_force ?: options;
		drain_emit_warnings(drain);
		drain->report.options = in_force;
	}
	err = err ?: barriers_set(drain, options, false);
	/* Fail now, and not after minutes of waiting, if the gate could not outlive the drain. */
	return err ?: drain_may_leave_gate(options) ? gate_check_lasting(drain->gate) : 0;
}

int terms_set_drain_mode(struct drain *drain, const struct drain_terms *terms)
{
	const struct options *options = terms->options;
	uint64_t deadline_ns = time_after(terms->asked_ns, options->timeout_ns);
	uint64_t spare_ns = MIN(deadline_ns, options->settle_ns + SAMPLES_SPARE_NS);
	bool is_patient =
		!options->given[OPTION_SETTLE] && !options->now && !drain->report.took_over;

	return target_set_draining(drain->target, is_patient ? CONVERSATION_PAUSE_NS : 0,
				   deadline_ns - spare_ns);
}

/* Call this after the gate is set, or a client that is told to leave would come straight back. */
static int draining_begin(struct drain *drain, const struct drain_terms *terms)
{
	notify_clients_begin(drain, terms->options);
	probing_begin(drain, terms->options);
	return terms_set_drain_mode(drain, terms);
}

static int target_attach(struct drain *drain, const struct options *options)
{
	int err = target_open(&drain->target, drain->setup.observer, drain->setup.group, options);

	if (err)
		return err;
	accounting_begin(drain);
	/* A gate that refuses closes first, since the packet programs are slow to load. */
	if (options->gate != GATE_REFUSE)
		err = target_track(drain->target);
	if (!err && options->gate != GATE_OPEN)
		drain->gate = preloaded_gate_take(drain->target);
	return err || drain->gate ? err : gate_new(&drain->gate, drain->target);
}

static int target_attach_rest(struct drain *drain)
{
	int err;

	if (target_is_tracked(drain->target))
		return 0;
	err = target_track(drain->target);
	if (err || !target_has_foreign_sockets(drain->target))
		return err;
	/* Only a sample attaches to the other cgroups that the target's sockets were made in. */
	drain->sampling.since_ns = clock_now_ns();
	return sampling_take(drain);
}

static int terms_start(struct drain *drain, const struct drain_terms *terms)
{
	int err = target_attach(drain, terms->options);

	err = err ?: target_configure(drain->target, terms->options, terms->asked_ns);
	err = err ?: consuming_prepare(drain, target_rules(drain->target), &drain->consuming.gate);
	drain->sampling.since_ns = terms->asked_ns;
	err = err ?: sampling_take(drain);
	err = err ?: gate_fit(drain, terms);
	preloaded_gate_replace();
	err = err ?: target_trace_writes(drain->target);
	drain->sampling.traced_since_ns = clock_now_ns();
	/* The libraries are surveyed while the packet programs load. */
	if (!err)
		probing_begin(drain, terms->options);
	err = err ?: target_attach_rest(drain);
	if (!err)
		workers_begin(drain, terms->options);
	return err ?: draining_begin(drain, terms);
}

/* A gate that has been closed keeps its programs attached, so reopening replaces it. */
static void gate_reopen(struct drain *drain, const struct options *from, const struct options *to)
{
	struct gate *fresh;

	if (from->gate == GATE_OPEN || to->gate != GATE_OPEN || gate_new(&fresh, drain->target))
		return;
	gate_free(&drain->gate);
	drain->gate = fresh;
}

/* The rules are committed last, because a request that they have ignored stays ignored. */
static int terms_change(struct drain *drain, const struct drain_terms *terms)
{
	AUTO(target_change_free) struct target_change *change = NULL;
	AUTO(consumer_gate_free) struct consumer_gate *consumer_gate = NULL;
	int err = target_change_prepare(&change, terms->options, terms->asked_ns);

	err = err ?: consuming_prepare(drain, target_change_rules(change), &consumer_gate);
	err = err ?: gate_fit(drain, terms);
	err = err ?: draining_begin(drain, terms);
	err = err ?: target_commit(drain->target, change);
	if (err)
		return err;
	consuming_commit(drain, &consumer_gate);
	workers_begin(drain, terms->options);
	return 0;
}

/* If the gate cannot be put back now, each later sample tries again. */
static void terms_restore(struct drain *drain, const struct drain_terms *failed)
{
	struct string failure = string_format("%s", failure_text());

	gate_reopen(drain, failed->options, drain->terms.options);
	gate_fit(drain, &drain->terms);
	draining_begin(drain, &drain->terms);
	failure_set("%s", failure.text);
}

static int terms_put(struct drain *drain, const struct drain_terms *terms)
{
	int err = drain_may_leave_gate(terms->options) ? statedir_prepare_pins() : 0;

	if (err)
		return err;
	if (drain->state == DRAIN_IDLE) {
		err = terms_start(drain, terms);
	} else {
		gate_reopen(drain, drain->terms.options, terms->options);
		err = terms_change(drain, terms);
		if (err)
			terms_restore(drain, terms);
	}
	/* Connections may have come in between the latest sample and the gate. */
	drain->sampling.since_ns = clock_now_ns();
	if (!err)
		target_want_sample(drain->target, drain->sampling.since_ns);
	return err;
}

int terms_apply(struct drain *drain, const struct drain_terms *terms)
{
	AUTO(profile_choice_free) struct profile_choice choice = {};
	int err = profiling_choose(drain, terms->options, &choice);
	struct options filled = profile_fill_options(choice.profile, terms->options);
	struct drain_terms profiled = *terms;

	profiled.options = &filled;
	err = err ?: terms_put(drain, &profiled);
	if (!err)
		profiling_adopt(drain, &choice);
	return err;
}
