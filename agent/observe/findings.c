// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sorts what the iterators report into the targets that it concerns. */
#include <errno.h>

#include "observe/target_private.h"

void findings_clear(struct findings *found)
{
	evidence_clear(&found->evidence);
	found->listeners.count = 0;
	found->tls_holders.count = 0;
	found->udp_sockets.count = 0;
	found->routes.count = 0;
	found->boundaries.count = 0;
	found->lingerers.count = 0;
	found->sessions.count = 0;
	found->doubts.count = 0;
}

void findings_free(struct findings *found)
{
	evidence_free(&found->evidence);
	vector_free(&found->listeners);
	vector_free(&found->entrances);
	vector_free(&found->tls_holders);
	vector_free(&found->udp_sockets);
	vector_free(&found->routes);
	vector_free(&found->boundaries);
	vector_free(&found->lingerers);
	vector_free(&found->sessions);
	vector_free(&found->doubts);
}

/*
 * A TCP listener is also given to the other targets in its network namespace, so that their gates
 * leave it open.
 */
static void listener_add(const struct observer *observer, const struct finding *finding)
{
	vector_each(each, &observer->targets) {
		struct target *target = *each;
		struct listener listener = { .found = finding->listener,
					     .foreign = target->group.id != finding->target };

		if (!target_is_sampled(target))
			continue;
		target->found.has_served_unix |= !listener.foreign && listener.found.is_unix;
		if (!listener.foreign ||
		    (!listener.found.is_unix &&
		     namespaces_find(&target->namespaces, listener.found.netns)))
			vector_append(&target->found.listeners, listener);
	}
}

static int netns_add(struct target *target, const struct found_netns *found)
{
	int err = namespaces_add(&target->namespaces, found, target->seen.taken_ns);

	if (err)
		target->seen.incomplete = "one of its network namespaces is out of reach";
	/* A process that has just exited is no error, and the next sample will not find it. */
	return err == -ESRCH ? 0 : err;
}

static int finding_add(struct target *target, const struct finding *finding)
{
	struct findings *found = &target->found;

	switch (finding->type) {
	case FOUND_THREAD:
		vector_append(&found->evidence.threads, finding->thread);
		break;
	case FOUND_SERVER:
		vector_append(&found->evidence.servers, finding->server.pid);
		break;
	case FOUND_TLS_HOLDER:
		vector_append(&found->tls_holders, finding->tls_holder);
		break;
	case FOUND_OUTBOUND:
		vector_append(&found->evidence.outbound, finding->outbound);
		break;
	case FOUND_UDP:
		vector_append(&found->udp_sockets, finding->udp);
		break;
	case FOUND_NETNS:
		return netns_add(target, &finding->netns);
	case FOUND_ORIGIN:
		tracking_add_origin(target, finding->origin.cgroup_id);
		break;
	case FOUND_ROUTE:
		vector_append(&found->routes, finding->route);
		break;
	case FOUND_BOUNDARY:
		vector_append(&found->boundaries, finding->socket);
		break;
	case FOUND_LINGERER:
		vector_append(&found->lingerers, finding->socket);
		break;
	case FOUND_SESSION:
		vector_append(&found->sessions, finding->session);
		break;
	case FOUND_CUT:
		losses_add(&target->losses,
			   &(struct found_loss){ .kind = LOSS_CUT, .work = finding->work });
		break;
	case FOUND_DOUBT:
		vector_append(&found->doubts, finding->work);
		break;
	case FOUND_WORK:
		snapshot_add_blocker(&target->seen, &finding->work);
		break;
	case FOUND_NONBLOCKING:
		snapshot_add_nonblocking(&target->seen, &finding->work);
		break;
	default:
		break;
	}
	return 0;
}

int findings_add(const struct observer *observer, const struct finding *finding)
{
	struct target *target = target_find_sampled(observer, finding->target);

	if (finding->type == FOUND_LISTENER)
		listener_add(observer, finding);
	return target ? finding_add(target, finding) : 0;
}

const struct findings *target_findings(const struct target *target)
{
	return &target->found;
}

const struct listeners *target_listeners(const struct target *target)
{
	return &target->found.listeners;
}

size_t target_count_listeners(const struct target *target)
{
	size_t count = 0;

	vector_each(listener, &target->found.listeners)
		count += !listener->foreign && !listener->is_data_port;
	return count;
}
