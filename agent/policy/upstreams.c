// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connections that the service opened: bytes still to send, and requests that await a reply. */
#include <netinet/tcp.h>

#include "policy/jobs_private.h"

/* Writes that are further apart than this are not one request in pieces. */
#define PAUSE_NS (50 * MS_NS)
/* Heartbeats and log lines are short; an upload that pauses is not. */
#define REMARK_BYTES_MAX 1024
#define UNANSWERED_REMARKS_MIN 16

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
	return usual_bytes <= REMARK_BYTES_MAX &&
	       out->segs_out >= 4ULL * out->segs_in + UNANSWERED_REMARKS_MIN;
}

static struct outbound_view view_advance(const struct hearing *hearing,
					 const struct found_outbound *out)
{
	const struct outbound_views *views = &hearing->jobs->outbound;
	struct outbound_view view = { out->inode,
				      out->sent_bytes,
				      out->received_bytes,
				      0,
				      out->spoke_last && out->spoke_ago_ns >= PAUSE_NS,
				      false };
	const struct outbound_view *before =
		views->count ? bsearch(&view, views->items, views->count, sizeof(view), by_inode) :
			       NULL;

	if (out->unsent_bytes)
		view.unsent_since_ns = before && before->unsent_since_ns ? before->unsent_since_ns :
									   hearing->now_ns;
	/* Whoever speaks again without a reply was not waiting for one. */
	if (before && before->received_bytes == view.received_bytes)
		view.is_one_way = before->is_one_way ||
				  (before->has_paused && view.sent_bytes > before->sent_bytes &&
				   view.sent_bytes - before->sent_bytes <= REMARK_BYTES_MAX);
	return view;
}

void upstream_weigh_wait(struct hearing *hearing, const struct found_outbound *out)
{
	const struct process_view *process =
		process_view_find(&hearing->processes, out->through.pid);
	struct found_work work =
		work_of(WORK_UPSTREAM, process->pid, process->comm, out->spoke_ago_ns, "awaits");

	if (!out->spoke_last || hearing->has_requests)
		return;
	work.peer = out->peer;
	/* Under an event loop, a last word that needs no reply looks just the same. */
	hearing_note(hearing, &work,
		     out->is_awaited || out->spoke_ago_ns < hearing->jobs->rule.presume_ns);
}

static void upstream_weigh(struct hearing *hearing, const struct found_outbound *out,
			   const struct outbound_view *view)
{
	/* Not merely unacknowledged, or every heartbeat and log line would hold the drain. */
	if (out->unsent_bytes) {
		struct found_work work =
			work_of(WORK_UPLOAD, 0, "", hearing->now_ns - view->unsent_since_ns, "");

		work.local = out->local;
		work.peer = out->peer;
		hearing_note(hearing, &work, true);
	} else if (!view->is_one_way && !history_is_one_way(out)) {
		upstream_weigh_wait(hearing, out);
	}
}

void upstreams_weigh(struct hearing *hearing)
{
	const struct rules *rules = hearing->jobs->rule.rules;
	struct outbound_views views = {};

	vector_each(out, &hearing->evidence->outbound) {
		const struct process_view *process =
			process_view_find(&hearing->processes, out->through.pid);

		if (out->state != TCP_ESTABLISHED || !process || process->is_ignored ||
		    rules_ignore_peer(rules, &out->peer) || rules_broker_mode(rules, &out->peer))
			continue;
		vector_append(&views, view_advance(hearing, out));
		upstream_weigh(hearing, out, &views.items[views.count - 1]);
	}
	if (views.count)
		qsort(views.items, views.count, sizeof(*views.items), by_inode);
	vector_free(&hearing->jobs->outbound);
	hearing->jobs->outbound = views;
}
