// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A worker that pulls its messages has finished a job when it asks for the next. */
#include <netinet/tcp.h>
#include <string.h>

#include "policy/broker_conn.h"
#include "policy/jobs_rules.h"

static bool is_half_closed(const struct found_outbound *out)
{
	return out->state == TCP_FIN_WAIT1 || out->state == TCP_FIN_WAIT2;
}

static bool is_pulling(const struct evaluation *evaluation, const struct found_outbound *out)
{
	return consumer_mode(evaluation, out) == BROKER_PULL && !out->is_foreign &&
	       (out->state == TCP_ESTABLISHED || is_half_closed(out));
}

/* The worker sent its fetch before the gate closed, so it may get a message at any moment. */
static bool waits_from_before(const struct found_outbound *out, const struct consumer_conn *state)
{
	return out->spoke_last && !out->unsent_bytes && !state->has_spoken;
}

/*
 * We end the fetch of a worker that has no graceful shutdown. That could crash a graceful worker,
 * so for one of those we only wait for its poll to return, and then hold back the next.
 */
static bool idle_fetch_holds(const struct jobs *jobs, const struct found_outbound *out)
{
	return jobs->rule.ends_fetches &&
	       (!ids_contain(&jobs->graceful, out->through.pid) || out->spoke_ago_ns < POLL_NS);
}

/* Returns whether the connection is in a fetch, whether or not the gate holds that fetch back. */
static bool connection_evaluate(struct evaluation *evaluation, const struct found_outbound *out)
{
	struct consumer_conn state = consumer_state(evaluation, out);
	struct jobs *jobs = evaluation->jobs;

	jobs->has_stopped_a_fetch |= state.holds_fetch || is_half_closed(out);
	if (is_half_closed(out)) {
		consumer_note(evaluation, out, "awaits the end of its fetch from", true);
	} else if (state.holds_fetch) {
		if (out->unsent_bytes > state.held_bytes)
			consumer_note(evaluation, out, "is stalled behind its withheld fetch from",
				      true);
	} else if (waits_from_before(out, &state)) {
		consumer_note(evaluation, out, WAITING_FETCH_TEXT, idle_fetch_holds(jobs, out));
		if (jobs->rule.ends_fetches)
			vector_append(&jobs->idle_fetches, *out);
	} else {
		if (out->unsent_bytes)
			consumer_note(evaluation, out, "is still sending to", true);
		else
			upstream_evaluate_wait(evaluation, out);
		return false;
	}
	return true;
}

/* Whether the process runs the same program as one that fetches, and is not its supervisor. */
static bool is_sibling_worker(const struct evaluation *evaluation,
			      const struct process_view *process)
{
	bool is_alike = false;

	vector_each(other, &evaluation->processes) {
		if (other->fetches && other->parent == process->pid)
			return false;
		is_alike |= other->fetches && !strncmp(other->comm, process->comm, COMM_BYTES);
	}
	return is_alike;
}

/* A connection that is not in a fetch may be a spare one, or belong to a thread that has a job. */
static void spare_evaluate(struct evaluation *evaluation, const struct found_outbound *out,
			   bool any_fetches)
{
	const struct process_view *process =
		process_view_find(&evaluation->processes, out->through.pid);
	bool is_certain =
		!process->fetches && (!any_fetches || is_sibling_worker(evaluation, process));
	/* A framework's housekeeping never ends, and its own shutdown waits for its jobs. */
	bool is_graceful = ids_contain(&evaluation->jobs->graceful, process->pid);
	uint64_t since_ns = is_graceful ? 0 : consumer_state(evaluation, out).worked_ns;

	if (process->threads_in_fetch < process->threads)
		consumer_note(evaluation, out, "has yet to ask for another message from",
			      is_certain || consumer_presumed(evaluation, since_ns));
}

/* A worker may disconnect while it works, so the drain waits until some fetch has been seen. */
static void absence_evaluate(struct evaluation *evaluation)
{
	const struct broker *broker = evaluation->jobs->rule.rules->brokers;

	for (size_t i = 0; i < BROKERS_MAX && !evaluation->jobs->has_stopped_a_fetch; i++) {
		struct found_work work =
			work_of(WORK_CONSUMER, 0, "", 0, "nobody has asked for a message from");

		if (broker[i].mode == BROKER_PULL) {
			work.peer = broker[i].at;
			evaluation_note(evaluation, &work, true);
			return;
		}
	}
}

void pull_evaluate(struct evaluation *evaluation)
{
	struct VECTOR(const struct found_outbound *) spares = {};
	bool any_fetches = false;

	evaluation->jobs->idle_fetches.count = 0;
	vector_each(out, &evaluation->evidence->outbound) {
		struct process_view *process =
			process_view_find(&evaluation->processes, out->through.pid);

		if (!is_pulling(evaluation, out))
			continue;
		if (!connection_evaluate(evaluation, out)) {
			vector_append(&spares, out);
			continue;
		}
		any_fetches = process->fetches = true;
		process->threads_in_fetch += out->is_awaited;
	}
	vector_each(out, &spares)
		spare_evaluate(evaluation, *out, any_fetches);
	if (!any_fetches && !spares.count)
		absence_evaluate(evaluation);
	vector_free(&spares);
}

bool jobs_shutdown_awaits_fetch(const struct jobs *jobs)
{
	bool any_fetches = false;

	vector_each(process, &jobs->processes) {
		if (process->fetches && (process->threads_in_fetch < process->threads ||
					 !ids_contain(&jobs->graceful, process->pid)))
			return false;
		any_fetches |= process->fetches;
	}
	return any_fetches;
}

bool jobs_shutdown_sleeps(const struct jobs *jobs, const struct evidence *evidence)
{
	vector_each(thread, &evidence->threads) {
		const struct process_view *process =
			process_view_find(&jobs->processes, thread->pid);

		if (process && process->fetches && thread->tid == thread->pid &&
		    thread->sleep_left_ns && thread->call_age_ns + thread->sleep_left_ns > POLL_NS)
			return true;
	}
	return false;
}
