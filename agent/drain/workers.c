// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Decides whether a worker that was found on the wire, with no --consumer, may be kept from
 * fetching. */
#include "drain/drain_private.h"

/* A request that is this old while a fetch is held back may be waiting for that fetch. */
#define REQUEST_PATIENCE_NS (200 * MS_NS)

/*
 * Nothing is left to settle once each thread of a pool is in a fetch, and its shutdown will take
 * as long as a poll. This is enough to see whether it is computing.
 */
#define POOL_SETTLE_NS (50 * MS_NS)

/* A plain `wait` only looks on, and a `suspend` outlasts the gate. */
static bool options_gate_workers(const struct options *options)
{
	if (options->verb != VERB_WAIT)
		return options_strength(options) >= STRENGTH_STOP;
	return options->served_for != SERVED_FOR_OUTSIDER &&
	       (options->self || options->gate != GATE_OPEN);
}

static void gate_update(struct drain *drain, const struct options *options)
{
	struct consuming *consuming = &drain->consuming;

	consumer_gate_set_watching(consuming->gate, !options_gate_workers(options) ||
							    consuming->has_given_up ||
							    consuming->yields_to_requests ||
							    consumer_gate_hazard(consuming->gate));
}

void workers_begin(struct drain *drain, const struct options *options)
{
	struct consuming *consuming = &drain->consuming;

	if (target_rules(drain->target)->brokers[0].mode)
		return;
	if (!consuming->gate &&
	    consumer_gate_new(&consuming->gate, drain->target, target_rules(drain->target))) {
		explain(drain->report.cgroup, "workers are not looked for: %s", failure_text());
		return;
	}
	consuming->has_given_up = false;
	drain_forget_warning(drain, WARNING_CONSUMER);
	gate_update(drain, options);
}

static void give_up(struct drain *drain, const char *reason)
{
	drain->consuming.has_given_up = true;
	drain_warn(
		drain, WARNING_CONSUMER,
		string_format("its fetches from Redis are not held back, because %s", reason).text);
}

static bool some_fetch_is_held(const struct jobs *jobs)
{
	vector_each(conn, &jobs->consumer_conns)
		if (conn->state.holds)
			return true;
	return false;
}

static bool some_worker_dies_at_once(const struct jobs *jobs)
{
	vector_each(process, &jobs->processes)
		if (process->fetches && !ids_contain(&jobs->graceful, process->pid))
			return true;
	return false;
}

static void hazards_check(struct drain *drain)
{
	const struct options *options = drain->terms.options;
	const struct jobs *jobs = target_jobs(drain->target);
	const char *hazard = consumer_gate_hazard(drain->consuming.gate);

	if (hazard)
		give_up(drain, hazard);
	else if (jobs->stalled_broker.port)
		give_up(drain, "it sends other commands behind them on the same connection");
	else if (options->verb == VERB_WAIT && options->self && !options->served_for &&
		 some_worker_dies_at_once(jobs))
		give_up(drain, "it would take a job between the end of this wait and the signal");
}

const char *workers_fetch_doubt(const struct drain *drain)
{
	const struct consumer_slot *slot = consumer_gate_slot(drain->consuming.gate);
	const struct jobs *jobs = target_jobs(drain->target);

	if (slot->knows_queues || target_count_listeners(drain->target))
		return NULL;
	if (slot->keys_alternate)
		return "it pops several keys in turn, and any of those";
	if (slot->has_seen_pop || jobs->fetchers.count || jobs->idle_fetches.count)
		return NULL;
	return slot->unproven.port ? "a script, a pipeline or a pop that does not block" : NULL;
}

/* A worker that is recognised may run scripts too, so its first fetch takes the warning back. */
static void unproven_check(struct drain *drain)
{
	struct consuming *consuming = &drain->consuming;
	const char *doubt = workers_fetch_doubt(drain);

	if (doubt)
		drain_warn(drain, WARNING_CONSUMER,
			   string_format("its fetches from Redis, if any, are not held back: "
					 "%s may be a job's own command",
					 doubt)
				   .text);
	else if (consuming->has_warned_of_unproven)
		drain_forget_warning(drain, WARNING_CONSUMER);
	consuming->has_warned_of_unproven = doubt != NULL;
}

void workers_step(struct drain *drain)
{
	struct consuming *consuming = &drain->consuming;
	const struct options *options = drain->terms.options;
	const struct jobs *jobs = target_jobs(drain->target);
	const struct snapshot *seen = &drain->report.seen;

	last_fetches_note(&consuming->last_fetches, jobs);
	if (!options_gate_workers(options))
		return;
	consumer_gate_set_recalled(consuming->gate, jobs->recalled_queues);
	unproven_check(drain);
	if (consumer_gate_is_in_use(consuming->gate) && !consuming->has_given_up)
		hazards_check(drain);

	/* The request's handler may be the one that pops, or may have given the worker a job. */
	consuming->yields_to_requests = snapshot_requests(seen) &&
					(consuming->yields_to_requests ||
					 (some_fetch_is_held(jobs) &&
					  snapshot_oldest_request_ns(seen) >= REQUEST_PATIENCE_NS));
	gate_update(drain, options);

	if (!options->given[OPTION_SETTLE] && options->gate != GATE_OPEN)
		drain->judge.settle_ns = jobs->has_only_idle_pools && !consuming->has_given_up ?
						 POOL_SETTLE_NS :
						 options->settle_ns;
}
