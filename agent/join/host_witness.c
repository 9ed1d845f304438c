// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a resident agent can do for a drain that it cannot run: say when the earlier work is over.
 */
#include "join/host_private.h"
#include "join/merge.h"

bool client_sees_earlier_work(const struct client *client)
{
	const struct drain_request *request = &client->request;

	vector_each(target, &client->targets)
		if (!target_sample_as(*target, &request->options, request->asked_ns, NULL) &&
		    snapshot_proves_work_before(target_snapshot(*target), client->attached_ns))
			return true;
	return false;
}
