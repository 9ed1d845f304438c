// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* For a drain that it cannot run, a resident agent can say when the earlier work is over. */
#include "base/duration.h"
#include "join/host_private.h"

/* The caller's own drain makes the guesses, and knows how long each may hold it. */
static bool work_is_proven(const struct found_work *work)
{
	bool is_exchange = work->kind == WORK_REQUEST || work->kind == WORK_RESPONSE;

	return !work->guess && ((is_exchange && work->is_exact) || work->kind == WORK_TRANSACTION);
}

/* Of a pod's requests, a container has those to the ports that it listens on. */
static bool port_is_served_within(const struct target *target, __u16 port, uint64_t cgroup_id)
{
	vector_each(listener, target_listeners(target)) {
		AUTO(cgroup_close) struct cgroup home = {};

		if (!listener->foreign && listener->found.at.port == port &&
		    !cgroup_open_by_pid(&home, (pid_t)listener->found.pid) &&
		    cgroup_is_within(&home, cgroup_id))
			return true;
	}
	return false;
}

static bool target_has_earlier_work(const struct target *target, const struct client *client)
{
	const struct snapshot *seen = target_snapshot(target);
	bool is_all_asked_for = cgroup_is_within(target_cgroup(target), client->cgroup_id);

	for (size_t i = 0; i < seen->blocker_count; i++) {
		const struct found_work *work = &seen->blockers[i];

		if (work_is_proven(work) &&
		    seen->taken_ns <= time_after(client->attached_ns, work->age_ns) &&
		    (is_all_asked_for ||
		     port_is_served_within(target, work->local.port, client->cgroup_id)))
			return true;
	}
	return false;
}

int client_find_earlier_work(const struct client *client)
{
	const struct drain_request *request = &client->request;

	vector_each(target, &client->targets) {
		int err = target_sample_as(*target, &request->options, request->asked_ns, NULL);

		if (err || target_has_earlier_work(*target, client))
			return err ?: 1;
	}
	return 0;
}
