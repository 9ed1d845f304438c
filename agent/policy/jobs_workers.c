// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Judges the workers that are recognised with no --consumer. A thread that has fetched from a queue
 * is inside a job until it fetches again, however silent the job is.
 */
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>

#include "policy/broker_conn.h"
#include "policy/jobs_rules.h"

#define REDIS_PORT 6379
#define REDIS_TLS_PORT 6380

/* If a fetch has waited this long, a message is unlikely within the next millisecond or two. */
#define EMPTY_QUEUE_NS (200 * MS_NS)

/* A pop that has waited this long, with no other queue in sight, is taken for the fetch. */
#define LONE_POP_NS (2 * SECOND_NS)

static struct process_view *process_of(const struct evaluation *evaluation, __u32 pid)
{
	struct process_view *process = process_view_find(&evaluation->processes, pid);

	return process && !process->is_ignored && !process->is_exiting ? process : NULL;
}

bool outbound_leads_to_redis(const struct found_outbound *out)
{
	return out->protocol == PROTOCOL_REDIS || out->peer.port == REDIS_PORT ||
	       out->peer.port == REDIS_TLS_PORT;
}

bool worker_is_in_fetch(const struct jobs *jobs, const struct found_outbound *out)
{
	const struct consumer_conn *state = jobs_consumer_conn(jobs, out->cookie);

	if (!jobs->finds_workers || out->state != TCP_ESTABLISHED)
		return false;
	return state ? state->holds || state->is_waiting : out->recall == RECALL_FETCH;
}

bool worker_expects_message(const struct jobs *jobs, const struct found_outbound *out)
{
	/* If no gate stops its fetches, as inside TLS, a reply may be followed by one at once. */
	if (!out->spoke_last)
		return !jobs->has_stopped_a_fetch && outbound_leads_to_redis(out) &&
		       out->heard_ago_ns < EMPTY_QUEUE_NS;
	if (out->unsent_bytes)
		return false;
	return out->spoke_ago_ns < (worker_is_in_fetch(jobs, out) ? EMPTY_QUEUE_NS : POLL_NS);
}

/* The handler of a request may pop a list too, and never does so again. */
static void fetchers_note(struct evaluation *evaluation)
{
	struct ids present = {};

	vector_each(thread, &evaluation->evidence->threads) {
		struct process_view *process = process_of(evaluation, thread->pid);

		if (!process || thread_is_ignored(evaluation, thread))
			continue;
		process->uses_redis |= thread->last_sent != SENT_OTHER;
		process->awaits_one_off |= thread->last_sent == SENT_ONE_OFF_POP;
		if (!ids_contain(&evaluation->jobs->fetchers, thread->tid) &&
		    (thread->last_sent != SENT_FETCH ||
		     (process->serves && evaluation->has_requests)))
			continue;
		vector_append(&present, thread->tid);
		if (strncmp(thread->comm, process->comm, COMM_BYTES) != 0)
			memcpy(process->pool_comm, thread->comm, COMM_BYTES);
	}
	ids_free(&evaluation->jobs->fetchers);
	evaluation->jobs->fetchers = present;
}

static __u32 queues_recall(const struct evaluation *evaluation)
{
	__u32 queues = 0;

	vector_each(thread, &evaluation->evidence->threads) {
		if (thread->last_sent != SENT_FETCH)
			continue;
		if (queues && queues != thread->last_queues)
			return 0;
		queues = thread->last_queues;
	}
	return queues;
}

/* A job's own traffic hides its thread's last fetch, but the threads of a pool share a name. */
static void fetchers_count(struct evaluation *evaluation)
{
	vector_each(thread, &evaluation->evidence->threads) {
		struct process_view *process = process_of(evaluation, thread->pid);

		if (process)
			process->fetchers +=
				ids_contain(&evaluation->jobs->fetchers, thread->tid) ||
				(*process->pool_comm &&
				 !strncmp(thread->comm, process->pool_comm, COMM_BYTES));
	}
}

static bool other_queue_is_known(const struct jobs *jobs, __u32 queues)
{
	vector_each(conn, &jobs->consumer_conns)
		if (conn->state.is_queue && conn->state.queues != queues)
			return true;
	return jobs->recalled_queues && jobs->recalled_queues != queues;
}

/* The gate has let this pop out. If it was the fetch after all, it may wait for ever. */
static bool pop_may_be_of_job(const struct jobs *jobs, const struct found_outbound *out,
			      const struct consumer_conn *state)
{
	if (state->is_queue)
		return false;
	return state->is_one_off || out->spoke_ago_ns < (other_queue_is_known(jobs, state->queues) ?
								 jobs->rule.presume_ns :
								 LONE_POP_NS);
}

static void fetch_evaluate(struct evaluation *evaluation, const struct found_outbound *out,
			   struct process_view *process)
{
	struct jobs *jobs = evaluation->jobs;
	const struct consumer_conn *state = jobs_consumer_conn(jobs, out->cookie);

	if (state ? pop_may_be_of_job(jobs, out, state) :
		    process->awaits_one_off && !process->fetchers) {
		consumer_note(evaluation, out, "may be awaiting a reply in a pop from",
			      out->spoke_ago_ns < jobs->rule.presume_ns &&
				      consumer_presumed(evaluation, 0));
		process->fetches |= !state;
		return;
	}
	process->fetches = true;
	process->threads_in_fetch += out->is_awaited;
	process->fetches_in_loop |= !out->is_awaited;
	if (!state || !state->holds) {
		consumer_note(evaluation, out, WAITING_FETCH_TEXT, false);
		vector_append(&jobs->idle_fetches, *out);
	} else if (out->unsent_bytes > state->held_bytes) {
		consumer_note(evaluation, out, "is stalled behind its withheld fetch from", true);
		jobs->stalled_broker = out->peer;
	} else if (!out->is_awaited || !ids_contain(&jobs->graceful, process->pid)) {
		/* The pop may be a job's own, or an event loop may have jobs that do not show. */
		consumer_note(evaluation, out, "is taken to be between jobs, as it asks", false);
	}
}

static bool ancestor_fetches(const struct evaluation *evaluation,
			     const struct process_view *process)
{
	for (size_t steps = evaluation->processes.count; steps && process; steps--) {
		process = process_view_find(&evaluation->processes, process->parent);
		if (process && (process->fetches || process->fetchers))
			return true;
	}
	return false;
}

/* Of the processes that share a listener, the scan names only one. The others are forks of it. */
static bool process_is_of_server(const struct evaluation *evaluation,
				 const struct process_view *process)
{
	vector_each(server, &evaluation->processes)
		if (server->serves &&
		    (server == process ||
		     (!server->has_executed && server->parent == process->pid) ||
		     (!process->has_executed &&
		      (server->pid == process->parent || server->parent == process->parent))))
			return true;
	return false;
}

bool process_supervises_worker(const struct evaluation *evaluation,
			       const struct process_view *process)
{
	if (!process->uses_redis || process->fetches || process->fetchers)
		return false;
	vector_each(child, &evaluation->processes)
		if (child->parent == process->pid &&
		    (child->fetches || child->fetchers || child->is_parked))
			return true;
	return false;
}

/*
 * Whether a process that has been seen in no fetch may be in a job. One that keeps talking to Redis
 * is more likely polling in a way that cannot be recognised, if it handles the signal, or sending
 * heartbeats, if its child does the fetching.
 */
static bool client_may_have_job(const struct evaluation *evaluation,
				const struct process_view *process)
{
	const struct jobs *jobs = evaluation->jobs;
	uint64_t drain_ns = time_until(evaluation->now_ns, jobs->rule.asked_ns);
	bool is_connected = false, is_silent = true;

	if (process_is_of_server(evaluation, process) || ancestor_fetches(evaluation, process))
		return false;
	vector_each(out, &evaluation->evidence->outbound) {
		const struct consumer_conn *state = jobs_consumer_conn(jobs, out->cookie);

		if (out->through.pid != process->pid ||
		    rules_ignore_peer(jobs->rule.rules, &out->peer))
			continue;
		if (state && state->has_message)
			return true;
		/* A subscriber spends its idle time like this. */
		if (out->is_awaited || out->is_parked)
			return false;
		is_connected = true;
		is_silent &= out->spoke_ago_ns >= drain_ns;
	}
	return is_connected && process->uses_redis &&
	       (is_silent || (!ids_contain(&jobs->graceful, process->pid) &&
			      !process_supervises_worker(evaluation, process)));
}

static void process_evaluate(struct evaluation *evaluation, const struct process_view *process)
{
	struct found_work work =
		work_of(WORK_CONSUMER, process->pid, process->comm,
			time_until(evaluation->now_ns, evaluation->jobs->rule.asked_ns),
			"has yet to ask for another job");

	/* An event loop's fetch moves between threads, and says nothing about them. */
	if (process->fetches_in_loop)
		return;
	if (process->fetchers > process->threads_in_fetch) {
		work.count = process->fetchers - process->threads_in_fetch;
		evaluation_note(evaluation, &work,
				!process->serves || process->fetches ||
					consumer_presumed(evaluation, 0));
	} else if (!process->fetches && client_may_have_job(evaluation, process)) {
		strcpy(work.name, "may have a job from Redis");
		evaluation_note(evaluation, &work, consumer_presumed(evaluation, 0));
	}
}

/* A thread that fetches alone may be handing jobs to others. */
static bool process_is_graceful_pool(const struct jobs *jobs, const struct process_view *process)
{
	return MAX(process->threads_in_fetch, process->fetchers) >=
		       MIN(MAX(process->threads, 1), 2) &&
	       !process->fetches_in_loop && ids_contain(&jobs->graceful, process->pid);
}

bool jobs_shutdown_awaits_pool(const struct jobs *jobs)
{
	bool any_fetches = false;

	vector_each(process, &jobs->processes) {
		if (process->fetches && !process_is_graceful_pool(jobs, process))
			return false;
		any_fetches |= process->fetches;
	}
	return any_fetches;
}

/* Whether the target is nothing but idle pools, and the processes that have started them. */
static bool only_idle_pools(const struct evaluation *evaluation)
{
	bool has_pool = false;

	vector_each(process, &evaluation->processes) {
		if (process->is_ignored || process->is_exiting)
			continue;
		if (process->serves)
			return false;
		if (process_is_graceful_pool(evaluation->jobs, process) &&
		    process->threads_in_fetch >= process->fetchers)
			has_pool = true;
		else if (process->fetches || !process->has_child)
			return false;
	}
	return has_pool;
}

/* In a pool with no name of its own, a job's traffic can hide that its thread ever fetched. */
static bool pools_are_counted(const struct evaluation *evaluation)
{
	vector_each(process, &evaluation->processes)
		if (process->fetches && !*process->pool_comm &&
		    process->threads_in_fetch < process->threads)
			return false;
	return true;
}

bool worker_is_spare(const struct jobs *jobs, const struct evidence *evidence,
		     const struct found_outbound *out)
{
	if (!jobs->is_known_idle || out->protocol != PROTOCOL_REDIS || out->is_unsure ||
	    out->is_parked || out->is_awaited || out->awaits_reply || out->is_subscriber ||
	    out->unread_bytes)
		return false;
	vector_each(fetch, &evidence->outbound)
		if (fetch->through.pid == out->through.pid && worker_is_in_fetch(jobs, fetch) &&
		    !memcmp(&fetch->peer, &out->peer, sizeof(out->peer)))
			return true;
	return false;
}

void workers_evaluate(struct evaluation *evaluation)
{
	struct jobs *jobs = evaluation->jobs;

	jobs->idle_fetches.count = 0;
	jobs->stalled_broker = (struct endpoint){};
	if (!jobs->recalled_queues && !jobs->consumer_conns.count)
		jobs->recalled_queues = queues_recall(evaluation);
	fetchers_note(evaluation);
	fetchers_count(evaluation);
	vector_each(out, &evaluation->evidence->outbound) {
		struct process_view *process = process_of(evaluation, out->through.pid);

		if (!process || rules_ignore_peer(jobs->rule.rules, &out->peer))
			continue;
		process->uses_redis |= outbound_leads_to_redis(out);
		process->is_parked |= out->protocol == PROTOCOL_REDIS && out->is_parked;
		if (worker_is_in_fetch(jobs, out))
			fetch_evaluate(evaluation, out, process);
	}
	vector_each(process, &evaluation->processes)
		if (!process->is_ignored)
			process_evaluate(evaluation, process);
	jobs->has_only_idle_pools = only_idle_pools(evaluation);
	jobs->is_known_idle = jobs->has_only_idle_pools && pools_are_counted(evaluation);
}
