// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/explainer.h"

#include <bpf/bpf.h>
#include <string.h>

#include "observe/target_private.h"
#include "policy/reasons.h"
#include "policy/work_words.h"

/* So many are named of each sort, and the rest are counted. */
#define NAMED_MAX 10
#define TOTALS_GAP_NS SECOND_NS

static int targets_fd(const struct observer *observer)
{
	return bpf_map__fd(observer->bpf->maps.explained_targets);
}

static int conns_fd(const struct observer *observer)
{
	return bpf_map__fd(observer->bpf->maps.explained_conns);
}

void explainer_stop(struct target *target)
{
	struct explainer *explainer = &target->explainer;

	if (!explainer->is_on)
		return;
	bpf_map_delete_elem(targets_fd(target->observer), &target->group.id);
	vector_each(named, &explainer->conns)
		bpf_map_delete_elem(conns_fd(target->observer), &named->key);
	vector_free(&explainer->conns);
	topics_free(&explainer->topics);
	*explainer = (struct explainer){};
}

static void explainer_prepare(struct target *target)
{
	struct explainer *explainer = &target->explainer;
	struct explained_target fresh = {};

	for (int reason = 0; reason < CONN_REASONS; reason++)
		fresh.room[reason] = NAMED_MAX;
	vector_each(named, &explainer->conns)
		fresh.room[named->conn.reason] -= fresh.room[named->conn.reason] > 0;
	/* If this fails, the totals are missing, and nothing else is harmed. */
	bpf_map_update_elem(targets_fd(target->observer), &target->group.id, &fresh, BPF_ANY);
	explainer->is_on = true;
}

void explainers_prepare(struct observer *observer)
{
	observer->bpf->bss->explains = false;
	vector_each(each, &observer->targets) {
		struct target *target = *each;

		if (!target_is_sampled(target))
			continue;
		target->jobs.keeps_dismissed = explain_audience(target->group.name);
		if (target->jobs.keeps_dismissed)
			explainer_prepare(target);
		else
			explainer_stop(target);
		observer->bpf->bss->explains |= target->explainer.is_on;
	}
}

/* A sample that has spared a quiet target the walk has left its entries as they were. */
static bool target_was_walked(const struct target *target)
{
	return target->explainer.is_on && target_is_sampled(target) && !target->quiet.is_spared;
}

/* One pass over the map serves all targets. */
static void conns_collect(const struct observer *observer)
{
	struct named_conn named;
	const void *previous = NULL;

	vector_each(target, &observer->targets)
		if (target_was_walked(*target))
			(*target)->explainer.conns.count = 0;
	for (; !bpf_map_get_next_key(conns_fd(observer), previous, &named.key);
	     previous = &named.key) {
		struct target *target = target_find(observer, named.key.target);

		if (target && target_was_walked(target) &&
		    !bpf_map_lookup_elem(conns_fd(observer), &named.key, &named.conn))
			vector_append(&target->explainer.conns, named);
	}
}

static void conn_tell(struct target *target, const struct named_conn *named, bool stays_named)
{
	struct string topic =
		string_format("connection from %s to :%u", endpoint_string(&named->key.peer).text,
			      named->key.local.port);
	struct string text = conn_reason_string(&named->conn, &named->key.peer, &target->rules);

	topics_remark(&target->explainer.topics,
		      &(struct remark){ topic.text, text.text,
					.parting = stays_named ? "closed" : NULL,
					.is_one_of_many = true });
}

/* A connection that has changed over to a reason with no room left is named one last time. */
static void conns_tell(struct target *target)
{
	struct explainer *explainer = &target->explainer;
	uint32_t named_counts[CONN_REASONS] = {};
	size_t kept = 0;

	vector_each(named, &explainer->conns) {
		bool is_open =
			named->conn.sample == target->samples.latest || target->quiet.is_spared;
		bool stays_named = is_open && ++named_counts[named->conn.reason] <= NAMED_MAX;

		if (is_open)
			conn_tell(target, named, stays_named);
		if (stays_named)
			explainer->conns.items[kept++] = *named;
		else
			bpf_map_delete_elem(conns_fd(target->observer), &named->key);
	}
	explainer->conns.count = kept;
}

static void totals_tell(struct target *target)
{
	struct explainer *explainer = &target->explainer;
	struct explained_target found;

	if (!target_was_walked(target) || target->seen.taken_ns < explainer->totals_due_ns ||
	    bpf_map_lookup_elem(targets_fd(target->observer), &target->group.id, &found))
		return;
	for (int reason = 0; reason < CONN_REASONS; reason++) {
		uint32_t count = found.counts[reason], *said = &explainer->totals_said[reason];

		if (count == *said || (count <= NAMED_MAX && *said <= NAMED_MAX))
			continue;
		if (count)
			explain(target->group.name, "%s in all, of which each %s",
				counted(count, "connection").text, conn_reason_text(reason));
		*said = count;
		explainer->totals_due_ns = target->seen.taken_ns + TOTALS_GAP_NS;
	}
}

static void work_tell(struct target *target, const struct found_work *work, const char *reason,
		      bool holds)
{
	struct string topic = work_topic(work), text = string_format("%s", reason);

	if (*work->comm && (*work->name || work->kind == WORK_SYSCALL))
		text = string_format("%s (%s)", reason, blocker_who(work).text);
	topics_remark(&target->explainer.topics,
		      &(struct remark){ topic.text, text.text, .gist = reason,
					.parting = holds ? "no longer counts" : NULL,
					.is_one_of_many = true });
}

static void works_tell(struct target *target, const struct found_work *works, size_t count,
		       bool holds)
{
	uint32_t named_counts[WORK_KINDS] = {};

	for (const struct found_work *work = works; work < works + count; work++) {
		bool is_upkeep = !holds && target->jobs.has_only_upkeep;

		if (work_is_tcp_connection(work) || ++named_counts[work->kind] > NAMED_MAX)
			continue;
		work_tell(target, work,
			  is_upkeep ? "does not count, as it is taken for a database's own upkeep" :
				      work_reason_text(work, holds),
			  holds);
	}
}

static void jobs_tell(struct target *target)
{
	const struct snapshot *seen = &target->seen;

	works_tell(target, seen->blockers, seen->blocker_count, true);
	works_tell(target, seen->nonblocking, seen->nonblocking_count, false);
	vector_each(each, &target->jobs.dismissed)
		work_tell(target, &each->work,
			  string_format("does not count, as %s", each->reason).text, false);
}

static void processes_tell(struct target *target)
{
	size_t named = 0;

	vector_each(view, &target->jobs.processes) {
		struct string topic =
			string_format("process %.*s[%u]", COMM_BYTES, view->comm, view->pid);
		const char *text = view->serves ? "found, with a listener" : "found";

		if (view->is_ignored)
			text = ids_contain(&target->jobs.bystanders, view->pid) ?
				       "does not count, as it is ebbtide's own caller" :
				       "does not count, as --ignore-comm names it";
		if (view->is_ignored || ++named <= NAMED_MAX)
			topics_remark(&target->explainer.topics,
				      &(struct remark){ topic.text, text,
							.gist = view->is_ignored ? text : "",
							.is_one_of_many = true });
	}
}

static void fact_tell(struct target *target, const char *topic, const char *text)
{
	topics_remark(&target->explainer.topics, &(struct remark){ .topic = topic, .text = text });
}

static struct string tls_string(const struct tls_status *tls)
{
	struct string library = string_format("%s%s%s", tls->library ?: "its library",
					      *tls->version ? " " : "", tls->version);

	switch (tls->state) {
	case TLS_STATE_NO_LIBRARY:
		return string_format("no known library was found");
	case TLS_STATE_READABLE:
		return string_format("%s could be read, but is not probed", library.text);
	case TLS_STATE_ATTACHING:
		return string_format("probes are being attached to %s", library.text);
	case TLS_STATE_READING:
		return string_format("%s is read in %s%s", library.text,
				     counted(tls->probed_processes, "process").text,
				     tls->is_announcing ? ", and its clients are told to leave" :
							  "");
	default:
		return string_format("%s is not read: %s", library.text, tls->reason);
	}
}

static const char *tracking_text(const struct target *target)
{
	if (!target->is_tracked)
		return "not followed, so connections are judged by TCP's timestamps";
	if (target->watcher_options && !target_is_watched_unfollowed(target))
		return "followed since this agent began to watch the service";
	if (!target->observer->has_all_parsers)
		return "followed; HTTP, TLS and WebSocket are parsed, and the other parsers are "
		       "loading";
	return "followed, with all parsers";
}

/* These say how much a sample can know. */
static void sight_tell(struct target *target)
{
	const struct snapshot *seen = &target->seen;
	struct counts others = seen->counts;

	fact_tell(target, "packets", tracking_text(target));
	if (seen->tls.state != TLS_STATE_UNSURVEYED)
		fact_tell(target, "TLS", tls_string(&seen->tls).text);
	if (seen->tls.serves_grpc)
		fact_tell(target, "gRPC",
			  "a server was found, so a quiet connection may hide a call");
	if (seen->incomplete)
		topics_remark(&target->explainer.topics,
			      &(struct remark){
				      "samples",
				      string_format("count as busy, as %s", seen->incomplete).text,
				      .parting = "are complete again" });
	others.blind[BLIND_TCP] = 0;
	if (*blind_spots_string(&others).text)
		fact_tell(target, "not proven idle", blind_spots_string(&others).text);
}

static void explainer_tell(struct target *target)
{
	struct topics *topics = &target->explainer.topics;
	uint64_t audience = topics->audience;

	if (!topics_begin(topics, target->group.name, target->seen.taken_ns))
		return;
	if (topics->audience > audience)
		memset(target->explainer.totals_said, 0, sizeof(target->explainer.totals_said));
	sight_tell(target);
	processes_tell(target);
	conns_tell(target);
	totals_tell(target);
	jobs_tell(target);
	topics_end(topics);
}

void explainers_tell(struct observer *observer)
{
	if (!observer->bpf->bss->explains)
		return;
	conns_collect(observer);
	vector_each(target, &observer->targets)
		if (target_is_sampled(*target) && (*target)->explainer.is_on)
			explainer_tell(*target);
}
