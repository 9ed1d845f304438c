/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A monitored service, as `top` and /metrics show it. */
#pragma once

#include "options/hook.h"
#include "policy/outcome.h"

#define HISTORY_SAMPLES 32

struct service_stats {
	char *cgroup;
	struct pod_name pod; /* the UID is empty if the service is not a pod */
	struct service_status status;
	const struct snapshot *seen; /* NULL if the service is empty, or cannot be sampled */
	struct string problem; /* empty, or why the service cannot be sampled */

	bool counts_replies; /* false with --no-follow, and then the next two are unknown */
	uint64_t replies; /* replies since monitoring began */
	double rate; /* replies a second, between the last two samples */
	uint32_t history[HISTORY_SAMPLES]; /* work in flight at each sample, oldest first */
	uint64_t sampled_ns;
	uint64_t target_replies; /* the kernel's count at `sampled_ns` */
};

struct service_stats_list VECTOR(const struct service_stats *);

/* Updates the rate and the history from `seen`. */
void service_stats_advance(struct service_stats *stats);

/*
 * Never returns NULL. With no sample, the snapshot is empty, and is marked incomplete if sampling
 * has failed.
 */
const struct snapshot *service_stats_snapshot(const struct service_stats *stats);

/* The upper bounds of the histogram lie around the usual grace periods. */
#define DRAIN_BUCKETS_SECONDS                                 \
	{                                                     \
		0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600 \
	}
#define DRAIN_BUCKETS 11

struct drain_totals {
	uint64_t outcomes[OUTCOME_ERROR + 1];
	uint64_t within[DRAIN_BUCKETS];
	uint64_t count;
	uint64_t sum_ms;
	uint64_t lost;
};

void drain_totals_add(struct drain_totals *totals, enum outcome outcome, uint64_t elapsed_ms);
