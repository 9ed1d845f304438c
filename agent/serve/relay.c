// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "serve/relay.h"

#include <string.h>

#include "abi/redirect.h"
#include "base/duration.h"

#define RELAY_DELAY_MAX_NS (5 * SECOND_NS)

/* Returns the relay's end of the call, or NULL if the call did not begin inside the pod. */
static const struct diag_connection *caller_find(const struct diag_connections *connections,
						 struct endpoint caller)
{
	vector_each(each, connections)
		if (each->peer.port == HOOK_PORT && !memcmp(&each->local, &caller, sizeof(caller)))
			return each;
	return NULL;
}

static bool connection_may_be_kubelets(const struct diag_connection *connection,
				       const struct relayed_call *call)
{
	return connection->awaits_reply && connection->local.port != HOOK_PORT &&
	       connection->heard_ago_ns + JIFFY_MAX_NS >= call->asked_ago_ns &&
	       connection->heard_ago_ns <= call->asked_ago_ns + RELAY_DELAY_MAX_NS &&
	       !rules_ignore_peer(call->ignored, &connection->peer) &&
	       call->is_node(call->context, connection->peer);
}

/*
 * It is the last that spoke to the relay's container before the call came. That may be a probe, and
 * then the kubelet's real connection holds the drain until the search is repeated.
 */
const struct diag_connection *relay_find(const struct diag_connections *connections,
					 const struct relayed_call *call)
{
	const struct diag_connection *caller = caller_find(connections, call->caller);
	const struct diag_connection *found = NULL;

	if (!caller)
		return NULL;
	vector_each(each, connections)
		if (each->cgroup_id == caller->cgroup_id &&
		    connection_may_be_kubelets(each, call) &&
		    (!found || each->heard_ago_ns < found->heard_ago_ns))
			found = each;
	return found;
}

bool relay_is_waiting(const struct diag_connections *connections, struct endpoint kubelet)
{
	vector_each(each, connections)
		if (each->awaits_reply && !memcmp(&each->peer, &kubelet, sizeof(kubelet)))
			return true;
	return false;
}
