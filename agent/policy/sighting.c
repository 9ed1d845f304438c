// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/sighting.h"

#include <string.h>

#include "base/duration.h"

void sighting_advance(struct sighting *sighting)
{
	const struct snapshot *seen = sighting_snapshot(sighting);
	uint64_t fresh = sighting->seen ? seen->replies - sighting->watch_replies : 0;

	if (sighting->seen && seen->taken_ns == sighting->looked_ns)
		return;
	sighting->rate =
		sighting->seen && sighting->looked_ns ?
			(double)fresh * SECOND_NS / (double)(seen->taken_ns - sighting->looked_ns) :
			0;
	sighting->replies += fresh;
	sighting->watch_replies = seen->replies;
	sighting->looked_ns = seen->taken_ns;
	memmove(sighting->history, sighting->history + 1,
		sizeof(sighting->history) - sizeof(*sighting->history));
	sighting->history[HISTORY_LOOKS - 1] = snapshot_inflight(seen);
}

const struct snapshot *sighting_snapshot(const struct sighting *sighting)
{
	static struct snapshot nothing;

	if (sighting->seen)
		return sighting->seen;
	nothing.incomplete = *sighting->problem.text ? sighting->problem.text : NULL;
	return &nothing;
}

void drain_totals_add(struct drain_totals *totals, enum outcome outcome, uint64_t elapsed_ms)
{
	static const double bounds[DRAIN_BUCKETS] = DRAIN_BUCKETS_SECONDS;

	totals->outcomes[outcome]++;
	totals->count++;
	totals->sum_ms += elapsed_ms;
	for (size_t i = 0; i < DRAIN_BUCKETS; i++)
		totals->within[i] += (double)elapsed_ms <= bounds[i] * 1000;
}
