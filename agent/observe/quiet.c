// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Spares a watcher's sample the TCP iterator, which walks the kernel's whole table of connections
 * for each network namespace. A target is quiet if the last walk found nothing in flight, and it
 * holds the same sockets, has moved no byte on them, and has answered nobody since. What that walk
 * found then still holds.
 */
#include <bpf/bpf.h>

#include "observe/target_private.h"

/* The scan needs this many looks at an unverified connection to tell whether it is being served. */
#define UNVERIFIED_WALKS_MIN 3

/* A reply on a connection that has been closed since shows only in the packet programs' count. */
static bool target_may_be_quiet(const struct target *target)
{
	return target->is_tracked && !target->has_foreign_sockets && !target->tls.is_watched &&
	       !target_is_shared(target) && target->namespaces.count == 1;
}

void quiet_check(struct target *target, bool is_for_watcher)
{
	int map_fd = bpf_map__fd(target->observer->bpf->maps.counters_map);
	struct quiet *quiet = &target->quiet;
	struct target_counters counters;

	quiet->is_spared = false;
	quiet->may_apply = is_for_watcher && target_may_be_quiet(target) &&
			   !bpf_map_lookup_elem(map_fd, &target->group.id, &counters) &&
			   counters.sample == target->samples.latest;
	if (!quiet->may_apply) {
		quiet->idle_walks = 0;
		return;
	}
	if (counters.counts.tcp_digest != quiet->before_walk.tcp_digest ||
	    target->seen.replies_before != quiet->replies)
		quiet->idle_walks = 0;
	quiet->before_walk = counters.counts;
	quiet->replies = target->seen.replies_before;
	quiet->is_spared = quiet->idle_walks >= (quiet->unverified ? UNVERIFIED_WALKS_MIN : 1);
}

static void walk_remember(struct target *target)
{
	const struct counts *counts = &target->seen.counts;
	struct quiet *quiet = &target->quiet;
	const struct counts *before = &quiet->before_walk;
	bool is_idle = counts->connections - before->connections == before->tcp_held &&
		       counts->idle - before->idle == before->tcp_held &&
		       !counts->work[WORK_RESPONSE] && !counts->work[WORK_HANDSHAKE];

	quiet->idle_walks = is_idle && !target->seen.incomplete ? quiet->idle_walks + 1 : 0;
	quiet->unverified = counts->blind[BLIND_TCP];
	quiet->listeners.count = 0;
	vector_each(listener, &target->found.listeners)
		if (!listener->found.is_unix)
			vector_append(&quiet->listeners, *listener);
	quiet->sessions = counts->sessions - before->sessions;
	quiet->transfers = counts->transfers - before->transfers;
}

static void walk_recall(struct target *target)
{
	struct counts *counts = &target->seen.counts;
	const struct quiet *quiet = &target->quiet;

	counts->connections += counts->tcp_held;
	counts->idle += counts->tcp_held;
	counts->blind[BLIND_TCP] += quiet->unverified;
	counts->sessions += quiet->sessions;
	counts->transfers += quiet->transfers;
	vector_each(listener, &quiet->listeners)
		vector_append(&target->found.listeners, *listener);
	/* A drain needs more of a walk than is kept here. */
	target->stale_before_ns = target->seen.taken_ns + 1;
}

void quiet_finish(struct target *target, int scan_error)
{
	if (scan_error)
		target->quiet.idle_walks = 0;
	else if (target->quiet.is_spared)
		walk_recall(target);
	else if (target->quiet.may_apply)
		walk_remember(target);
}
