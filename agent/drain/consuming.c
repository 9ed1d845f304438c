// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Drives the consumer gate of a drain, and ends fetches that would never return. */
#include "drain/drain_private.h"
#include "policy/work_words.h"

/* "*-1\r\n" */
#define EMPTY_REPLY_BYTES 5

int consuming_prepare(struct drain *drain, const struct rules *rules,
		      struct consumer_gate **prepared)
{
	struct consumer_gate *present = drain->consuming.gate;

	if (!rules->brokers[0].mode || (present && consumer_gate_fits(present, rules)))
		return 0;
	return consumer_gate_new(prepared, drain->target, rules);
}

void consuming_release(struct consuming *consuming)
{
	consumer_gate_free(&consuming->gate);
	vector_free(&consuming->last_fetches);
}

void consuming_commit(struct drain *drain, struct consumer_gate **prepared)
{
	struct consuming *consuming = &drain->consuming;

	consuming->only_fetching_since_ns = 0;
	if (consuming->gate && consumer_gate_fits(consuming->gate, target_rules(drain->target)))
		return;
	consuming_release(consuming);
	drain_forget_warning(drain, WARNING_CONSUMER);
	*consuming = (struct consuming){ .gate = *prepared };
	*prepared = NULL;
}

static void graceful_workers_note(struct drain *drain)
{
	const struct jobs *jobs = target_jobs(drain->target);

	vector_each(process, &jobs->processes)
		if ((process->fetches || process->uses_redis) &&
		    !ids_contain(&jobs->graceful, process->pid) &&
		    process_handles((pid_t)process->pid, container_stop_signal(drain)))
			target_add_graceful_worker(drain->target, process->pid);
}

static bool fetch_is_of_graceful_worker(const struct drain *drain, const struct found_outbound *out)
{
	return ids_contain(&target_jobs(drain->target)->graceful, out->through.pid);
}

static void fetch_end(struct drain *drain, const struct found_outbound *out)
{
	explain(drain->report.cgroup, "worker: ending the fetch of process %u that waits at %s",
		out->through.pid, endpoint_string(&out->peer).text);
	drain->report.ended_fetches = true;
	if (consumer_gate_end_fetch(out))
		drain_warn(drain, WARNING_CONSUMER, failure_text());
}

void consuming_hand_over(struct drain *drain)
{
	const struct profile_choice *choice = &drain->profiling.choice;

	if (!choice->profile || !choice->profile->prefetches)
		return;
	vector_each(out, &target_jobs(drain->target)->idle_fetches)
		if (process_list_find(&choice->processes, (pid_t)out->through.pid))
			fetch_end(drain, out);
}

static void fetches_end_if_idle(struct drain *drain)
{
	const struct jobs *jobs = target_jobs(drain->target);
	size_t fetches = 0;

	vector_each(out, &jobs->idle_fetches)
		fetches += !fetch_is_of_graceful_worker(drain, out);
	if (!fetches_are_due(&drain->consuming.only_fetching_since_ns, fetches, &drain->report.seen,
			     &drain->judge))
		return;
	vector_each(out, &jobs->idle_fetches)
		if (!fetch_is_of_graceful_worker(drain, out))
			fetch_end(drain, out);
}

void consuming_step(struct drain *drain)
{
	if (!drain->consuming.gate)
		return;
	graceful_workers_note(drain);
	if (consumer_gate_slot(drain->consuming.gate)->finds_workers) {
		workers_step(drain);
		return;
	}
	drain->consuming.has_seen_broker |= drain->report.seen.broker_connections > 0;
	if (!drain->consuming.has_seen_broker)
		drain_warn(drain, WARNING_CONSUMER,
			   "it has no connection to the address given to --consumer");
	fetches_end_if_idle(drain);
}

/* A message that arrives after the signal is in doubt: the worker may finish, return or drop it. */
static void late_message_note(struct drain *drain)
{
	struct found_work work = {
		.kind = WORK_CONSUMER,
		.count = 1,
		.peer = consumer_gate_slot(drain->consuming.gate)->late_sender,
		.name = "a message came after the signal from",
	};

	if (!work.peer.port || drain->consuming.has_noted_late_message)
		return;
	drain->consuming.has_noted_late_message = true;
	snapshot_add_nonblocking(&drain->report.seen, &work);
}

/* The empty reply may have come just before the gate was there to see it. Then its size tells. */
static bool queue_was_empty(const struct drain *drain)
{
	const struct consumer_slot *slot = consumer_gate_slot(drain->consuming.gate);

	if (!slot->finds_workers || slot->queue_was_empty)
		return slot->queue_was_empty;
	vector_each(out, &target_findings(drain->target)->evidence.outbound) {
		const struct consumer_conn *state =
			jobs_consumer_conn(target_jobs(drain->target), out->cookie);

		if (state && state->holds && out->last_heard_bytes != EMPTY_REPLY_BYTES)
			return false;
	}
	return slot->has_conns;
}

static enum shutdown shutdown_observe(struct drain *drain)
{
	const struct consumer_slot *slot = consumer_gate_slot(drain->consuming.gate);
	const struct jobs *jobs = target_jobs(drain->target);
	bool awaits_fetch;

	graceful_workers_note(drain);
	awaits_fetch = jobs_shutdown_awaits_fetch(jobs) ||
		       (slot->finds_workers && jobs_shutdown_awaits_pool(jobs));
	if (consumer_gate_holds_unattended(drain->consuming.gate))
		return SHUTDOWN_IGNORES_FETCH;
	if (awaits_fetch && queue_was_empty(drain))
		return SHUTDOWN_AWAITS_POLL;
	if (jobs_shutdown_sleeps(jobs, &target_findings(drain->target)->evidence))
		return SHUTDOWN_SLEEPS;
	if (awaits_fetch)
		return SHUTDOWN_AWAITS_FETCH;
	return slot->finds_workers ? SHUTDOWN_UNASKED : SHUTDOWN_UNKNOWN;
}

void consuming_step_stopping(struct drain *drain)
{
	struct consumer_gate *gate = drain->consuming.gate;
	uint64_t grace_ns = time_until(drain->kill_ns, drain->signalled_ns);
	uint64_t since_ns = clock_now_ns() - drain->signalled_ns;
	int err;

	if (!gate ||
	    (!consumer_gate_is_in_use(gate) && !target_jobs(drain->target)->idle_fetches.count))
		return;
	err = consumer_gate_sample(gate, clock_now_ns());
	late_message_note(drain);
	last_fetches_review(&drain->consuming.last_fetches, target_jobs(drain->target),
			    &drain->report.seen);
	if (err || drain->state == DRAIN_KILLED)
		return;
	if (!consumer_gate_is_open(gate)) {
		if (!consumer_gate_is_due(shutdown_observe(drain), since_ns, grace_ns))
			return;
		explain(drain->report.cgroup,
			"worker: no longer held back, so that its shutdown can go on");
		consumer_gate_withdraw_unattended(gate);
		consumer_gate_open(gate);
		return;
	}
	vector_each(out, &target_jobs(drain->target)->idle_fetches)
		if (late_fetch_is_due(out->spoke_ago_ns, since_ns, grace_ns))
			fetch_end(drain, out);
}
