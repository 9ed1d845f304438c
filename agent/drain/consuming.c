// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What --consumer adds to a drain. */
#include <sys/param.h>

#include "drain/drain_private.h"

/* A broker has answered any command but a fetch by then. */
#define FETCH_AGE_MIN_NS (200 * MS_NS)

int consuming_begin(struct drain *drain)
{
	const struct rules *rules = &drain->watch->rules;

	if (drain->intake && !intake_fits(drain->intake, rules))
		intake_free(&drain->intake);
	drain->only_fetching_since_ns = 0;
	return drain->intake || !rules->brokers[0].mode ? 0 :
							  intake_new(&drain->intake, drain->watch);
}

/* A worker may take a broken connection badly, so this comes last, when nothing else is going on.
 */
static void fetches_end_if_idle(struct drain *drain)
{
	const struct snapshot *seen = &drain->report.seen;
	size_t fetches = drain->watch->jobs.idle_fetches.count;
	uint64_t *since_ns = &drain->only_fetching_since_ns;

	if (!fetches || snapshot_inflight(seen) > fetches || seen->incomplete) {
		*since_ns = 0;
		return;
	}
	if (!*since_ns || *since_ns < seen->active_ns)
		*since_ns = seen->taken_ns;
	if (seen->taken_ns < drain->judge.earliest_ns ||
	    seen->taken_ns - *since_ns < MAX(drain->judge.settle_ns, FETCH_AGE_MIN_NS))
		return;
	*since_ns = 0;
	drain->report.ended_fetches = true;
	if (intake_end_fetches(drain->intake))
		drain_warn(drain, WARNING_CONSUMER, failure_text());
}

void consuming_step(struct drain *drain)
{
	if (!drain->intake)
		return;
	drain->has_met_broker |= drain->report.seen.broker_connections > 0;
	if (!drain->has_met_broker)
		drain_warn(drain, WARNING_CONSUMER,
			   "it has no connection to the address given to --consumer");
	fetches_end_if_idle(drain);
}
