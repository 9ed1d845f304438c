// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An outbound connection is work while it has bytes to send, or its request awaits a reply. */
#include <netinet/tcp.h>

#include "policy/account.h"
#include "policy/jobs_rules.h"

/* Writes that are further apart than this are not one request in pieces. */
#define PAUSE_NS (50 * MS_NS)
/* Heartbeats and log lines are shorter than this. An upload that pauses is longer. */
#define SHORT_MESSAGE_BYTES_MAX 1024
#define UNANSWERED_MESSAGES_MIN 16
/* A heartbeat that is caught waiting for its answer is not a step of a job. */
#define STEP_WAIT_MIN_NS (250 * MS_NS)
/* This allows for a TLS hello, the end of the handshake, a request and its body. */
#define FIRST_REQUEST_SEGS_MAX 4

static int by_inode(const void *left, const void *right)
{
	uint64_t a = ((const struct outbound_view *)left)->inode;
	uint64_t b = ((const struct outbound_view *)right)->inode;

	return (a > b) - (a < b);
}

static bool history_is_one_way(const struct found_outbound *out)
{
	uint64_t usual_bytes = out->sent_bytes / (out->segs_out ?: 1);

	if (!out->segs_in && usual_bytes <= WAKE_UP_BYTES_MAX && !out->is_awaited)
		return true;
	return usual_bytes <= SHORT_MESSAGE_BYTES_MAX &&
	       out->segs_out >= 4ULL * out->segs_in + UNANSWERED_MESSAGES_MIN;
}

static struct outbound_view view_advance(const struct evaluation *evaluation,
					 const struct found_outbound *out)
{
	const struct outbound_views *views = &evaluation->jobs->outbound;
	struct outbound_view view = {
		.inode = out->inode,
		.sent_bytes = out->sent_bytes,
		.received_bytes = out->received_bytes,
		.has_paused = out->spoke_last && out->spoke_ago_ns >= PAUSE_NS,
	};
	const struct outbound_view *before =
		views->count ? bsearch(&view, views->items, views->count, sizeof(view), by_inode) :
			       NULL;

	view.is_downloading =
		before && view.received_bytes - before->received_bytes > SHORT_MESSAGE_BYTES_MAX;
	if (out->unsent_bytes)
		view.unsent_since_ns = before && before->unsent_since_ns ? before->unsent_since_ns :
									   evaluation->now_ns;
	/* If the service sends again with no reply in between, it was not waiting for one. */
	if (before && before->received_bytes == view.received_bytes)
		view.is_one_way = before->is_one_way ||
				  (before->has_paused && view.sent_bytes > before->sent_bytes &&
				   view.sent_bytes - before->sent_bytes <= SHORT_MESSAGE_BYTES_MAX);
	return view;
}

static struct found_work upstream_work(const struct evaluation *evaluation,
				       const struct found_outbound *out, const char *detail)
{
	const struct process_view *process =
		process_view_find(&evaluation->processes, out->through.pid);
	struct found_work work =
		work_of(WORK_UPSTREAM, process->pid, process->comm, out->spoke_ago_ns, detail);

	work.peer = out->peer;
	return work;
}

static void upstream_dismiss(const struct evaluation *evaluation, const struct found_outbound *out,
			     const char *reason)
{
	struct found_work work;

	if (!evaluation->jobs->keeps_dismissed)
		return;
	work = upstream_work(evaluation, out, "");
	work.protocol = out->protocol;
	evaluation_dismiss(evaluation, &work, reason);
}

/* A server that probes its backend opens a new connection each time. */
static bool request_may_be_probe(const struct evaluation *evaluation,
				 const struct found_outbound *out)
{
	return process_view_find(&evaluation->processes, out->through.pid)->serves &&
	       request_is_repeated(evaluation, out);
}

void upstream_evaluate_wait(struct evaluation *evaluation, const struct found_outbound *out)
{
	struct found_work work = upstream_work(evaluation, out, "awaits");
	bool is_first = out->segs_out && out->segs_out <= FIRST_REQUEST_SEGS_MAX;
	/*
	 * Under an event loop, a message that needs no reply looks like a request, so the wait is
	 * limited.
	 */
	bool is_presumed = out->spoke_ago_ns < evaluation->jobs->rule.presume_ns;
	/* So it is for Redis, which answers all but a pop at once. TLS hides one that began early.
	 */
	bool may_be_pop = !out->protocol && outbound_leads_to_redis(out);

	if (evaluation->has_requests) {
		upstream_dismiss(evaluation, out, "it is taken to serve the requests in flight");
	} else if (!out->spoke_last) {
		/* The service may have received only a TLS 1.3 ticket, or the response's head. */
		if (is_first && out->is_awaited && is_presumed)
			evaluation_note(evaluation, &work, true);
		else
			upstream_dismiss(evaluation, out, "it seems idle: the peer spoke last");
	} else if ((!out->is_awaited || may_be_pop) && !is_presumed) {
		evaluation_note(evaluation, &work, false);
	} else if ((is_first && !request_may_be_probe(evaluation, out)) ||
		   out->spoke_ago_ns >= STEP_WAIT_MIN_NS) {
		evaluation_note_step(evaluation, &work);
	} else {
		evaluation_note(evaluation, &work, true);
	}
}

/* While a client is being served, the transaction is taken to be on its behalf. */
static void transaction_evaluate(struct evaluation *evaluation, const struct found_outbound *out)
{
	struct found_work work = upstream_work(evaluation, out, "has a transaction open with");

	work.kind = WORK_TRANSACTION;
	work.protocol = out->protocol;
	if (!evaluation->has_requests && !evaluation->has_transactions)
		evaluation_note_step(evaluation, &work);
}

/* The answer need never come, and a backlog need never end, so the wait is limited. */
static void message_evaluate(struct evaluation *evaluation, const struct found_outbound *out)
{
	const struct job_rule *rule = &evaluation->jobs->rule;
	struct found_work work = upstream_work(evaluation, out, "has a message open with");

	work.protocol = out->protocol;
	if (!evaluation->has_requests)
		evaluation_note(evaluation, &work,
				evaluation->now_ns < time_after(rule->asked_ns, rule->presume_ns));
}

/* A parser knows that nothing is owed, or the client's last command was a fetch that blocks. */
static bool session_awaits_nothing(const struct found_outbound *out)
{
	if (out->is_parked || out->recall == RECALL_FETCH)
		return true;
	return out->protocol && !out->awaits_reply && !out->is_unsure;
}

static void upstream_evaluate(struct evaluation *evaluation, const struct found_outbound *out,
			      const struct outbound_view *view, const struct process_view *process)
{
	struct found_work work;

	/* Only unsent bytes count: unacknowledged ones would make every heartbeat work. */
	if (out->unsent_bytes) {
		work = work_of(WORK_UPLOAD, 0, "", evaluation->now_ns - view->unsent_since_ns, "");
		work.local = out->local;
		work.peer = out->peer;
		evaluation_note_step(evaluation, &work);
	} else if (out->in_transaction) {
		transaction_evaluate(evaluation, out);
	} else if (out->has_open_message && !out->awaits_reply) {
		message_evaluate(evaluation, out);
	} else if (request_is_check(evaluation, out)) {
		work = upstream_work(evaluation, out, "is checking on");
		work.is_harmless = process->is_monitor && out->request.is_ignored &&
				   request_only_reads(&out->request);
		if (out->spoke_last || view->is_downloading)
			evaluation_note(evaluation, &work, false);
	} else if (view->is_downloading) {
		work = upstream_work(evaluation, out, "is receiving from");
		/* A stream that a proxy relays is limited by --streams, so do not count it here. */
		if (!evaluation->has_requests && !evaluation->seen->counts.streams)
			evaluation_note_step(evaluation, &work);
	} else if (session_awaits_nothing(out)) {
		upstream_dismiss(evaluation, out, "it is idle, or only waits for an event");
	} else if (!view->is_one_way &&
		   (!history_is_one_way(out) || (out->is_awaited && process->threads == 1))) {
		upstream_evaluate_wait(evaluation, out);
	} else {
		upstream_dismiss(evaluation, out, "what is sent on it seems to need no reply");
	}
}

static bool can_still_receive(const struct found_outbound *out)
{
	return out->state == TCP_ESTABLISHED || out->state == TCP_FIN_WAIT1 ||
	       out->state == TCP_FIN_WAIT2;
}

static bool connection_is_upstream(const struct jobs *jobs, const struct found_outbound *out,
				   const struct process_view *process)
{
	const struct rules *rules = jobs->rule.rules;

	return can_still_receive(out) && process && !process->is_ignored &&
	       !rules_ignore_peer(rules, &out->peer) && !rules_broker_mode(rules, &out->peer) &&
	       !worker_is_in_fetch(jobs, out);
}

/* For a connection that is no upstream. The rules for workers may still count it. */
static void other_dismiss(const struct evaluation *evaluation, const struct found_outbound *out)
{
	if (rules_ignore_peer(evaluation->jobs->rule.rules, &out->peer))
		upstream_dismiss(evaluation, out, "--ignore-peer matches it");
	else if (worker_is_in_fetch(evaluation->jobs, out))
		upstream_dismiss(evaluation, out, "a worker only waits on it for its next job");
}

void upstreams_evaluate(struct evaluation *evaluation)
{
	struct outbound_views views = {};

	vector_each(out, &evaluation->evidence->outbound) {
		const struct process_view *process =
			process_view_find(&evaluation->processes, out->through.pid);

		if (!connection_is_upstream(evaluation->jobs, out, process)) {
			if (process && evaluation->jobs->keeps_dismissed)
				other_dismiss(evaluation, out);
			continue;
		}
		vector_append(&views, view_advance(evaluation, out));
		upstream_evaluate(evaluation, out, &views.items[views.count - 1], process);
	}
	if (views.count)
		qsort(views.items, views.count, sizeof(*views.items), by_inode);
	vector_free(&evaluation->jobs->outbound);
	evaluation->jobs->outbound = views;
}

void jobs_list_doubts(const struct jobs *jobs, const struct evidence *evidence,
		      struct works *doubts)
{
	vector_each(out, &evidence->outbound) {
		const struct process_view *process =
			process_view_find(&jobs->processes, out->through.pid);
		struct found_work work;

		if (!connection_is_upstream(jobs, out, process) || !out->received_bytes ||
		    worker_is_spare(jobs, evidence, out))
			continue;
		work = work_of(WORK_UPSTREAM, process->pid, process->comm, out->heard_ago_ns,
			       "may have work from");
		work.peer = out->peer;
		works_add(doubts, &work);
	}
}
