// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/snapshot.h"

#include <string.h>

static void oldest_keep(struct found_work *list, size_t *count, const struct found_work *work)
{
	size_t place = *count;

	while (place && list[place - 1].age_ns < work->age_ns)
		place--;
	if (place == BLOCKERS_MAX)
		return;
	if (*count < BLOCKERS_MAX)
		(*count)++;
	memmove(&list[place + 1], &list[place], (*count - 1 - place) * sizeof(*work));
	list[place] = *work;
}

void snapshot_clear(struct snapshot *seen)
{
	memset(seen->blockers, 0, seen->blocker_count * sizeof(*seen->blockers));
	memset(seen->nonblocking, 0, seen->nonblocking_count * sizeof(*seen->nonblocking));
	memset(seen, 0, offsetof(struct snapshot, blockers));
}

void snapshot_add_blocker(struct snapshot *seen, const struct found_work *work)
{
	oldest_keep(seen->blockers, &seen->blocker_count, work);
}

void snapshot_count(struct snapshot *seen, const struct found_work *work)
{
	seen->counts.work[work->kind] += work->count;
	snapshot_add_blocker(seen, work);
}

void snapshot_add_nonblocking(struct snapshot *seen, const struct found_work *work)
{
	oldest_keep(seen->nonblocking, &seen->nonblocking_count, work);
}

void snapshot_count_nonblocking_streams(struct snapshot *seen)
{
	size_t kept = 0;

	for (size_t i = 0; i < seen->nonblocking_count; i++) {
		if (seen->nonblocking[i].kind != WORK_STREAM)
			seen->nonblocking[kept++] = seen->nonblocking[i];
		/* Streams are old, and must not push a request off the list. */
		else if (seen->blocker_count < BLOCKERS_MAX)
			snapshot_add_blocker(seen, &seen->nonblocking[i]);
	}
	seen->nonblocking_count = kept;
	seen->counts.work[WORK_STREAM] = seen->counts.streams;
}

const struct found_work *snapshot_find_job(const struct snapshot *seen)
{
	for (const struct found_work *work = seen->blockers;
	     work < seen->blockers + seen->blocker_count; work++)
		if (work->kind == WORK_CPU || work->kind == WORK_WRITE ||
		    work->kind == WORK_UPSTREAM)
			return work;
	return NULL;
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

uint64_t snapshot_oldest_request_ns(const struct snapshot *seen)
{
	for (const struct found_work *work = seen->blockers;
	     work < seen->blockers + seen->blocker_count; work++)
		if (work->kind == WORK_REQUEST || work->kind == WORK_RESPONSE ||
		    work->kind == WORK_QUEUED || work->kind == WORK_UNIX)
			return work->age_ns;
	return 0;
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

uint64_t snapshot_replies_owed(const struct snapshot *seen)
{
	return (uint64_t)seen->counts.work[WORK_REQUEST] + seen->counts.work[WORK_QUEUED];
}

bool snapshot_lost_requests(const struct snapshot *before, const struct snapshot *after)
{
	return snapshot_replies_owed(before) >
	       after->replies - before->replies + snapshot_replies_owed(after);
}
