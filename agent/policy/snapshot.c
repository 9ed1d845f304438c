// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/snapshot.h"

#include <string.h>

void snapshot_add_blocker(struct snapshot *seen, const struct found_work *work)
{
	size_t place = seen->blocker_count;

	while (place && seen->blockers[place - 1].age_ns < work->age_ns)
		place--;
	if (place == BLOCKERS_MAX)
		return;
	if (seen->blocker_count < BLOCKERS_MAX)
		seen->blocker_count++;
	memmove(&seen->blockers[place + 1], &seen->blockers[place],
		(seen->blocker_count - 1 - place) * sizeof(*work));
	seen->blockers[place] = *work;
}

uint32_t snapshot_inflight(const struct snapshot *seen)
{
	uint32_t total = 0;

	for (int kind = 0; kind < WORK_KINDS; kind++)
		total += seen->counts.work[kind];
	return total;
}

uint32_t snapshot_requests(const struct snapshot *seen)
{
	const __u32 *work = seen->counts.work;

	return work[WORK_REQUEST] + work[WORK_RESPONSE] + work[WORK_QUEUED] + work[WORK_UNIX];
}

uint32_t snapshot_unverified(const struct snapshot *seen)
{
	uint32_t total = 0;

	for (int spot = 0; spot < BLIND_SPOTS; spot++)
		total += seen->counts.blind[spot];
	return total;
}

uint32_t snapshot_unlisted(const struct snapshot *seen)
{
	uint32_t inflight = snapshot_inflight(seen), listed = 0;

	for (size_t i = 0; i < seen->blocker_count; i++)
		listed += seen->blockers[i].count;
	return inflight > listed ? inflight - listed : 0;
}

static uint64_t replies_owed(const struct snapshot *seen)
{
	return (uint64_t)seen->counts.work[WORK_REQUEST] + seen->counts.work[WORK_QUEUED];
}

bool snapshot_lost_requests(const struct snapshot *before, const struct snapshot *after)
{
	return replies_owed(before) > after->replies - before->replies + replies_owed(after);
}
