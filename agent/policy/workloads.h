/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Drains and exits, added up by workload for /metrics. The number of workloads is bounded. */
#pragma once

#include "base/duration.h"
#include "options/hook.h"
#include "policy/outcome.h"

#define WORKLOADS_MAX 256
/* A workload's series outlast its last pod by this much, so that they are scraped. */
#define WORKLOAD_KEPT_NS (3600 * SECOND_NS)

struct workload {
	/* Both are empty for pods with no known name, and for those past WORKLOADS_MAX. */
	char namespace[64];
	char name[254];
	unsigned int pods;
	uint64_t left_ns; /* when a pod of it last went */
	uint64_t outcomes[OUTCOME_ERROR + 1];
	uint64_t sum_ms;
	uint64_t exits;
	uint64_t lost;
	uint64_t unfinished; /* what was in flight when a hook timed out */
};

struct workloads VECTOR(struct workload *);

struct hook_totals {
	uint64_t errors[HOOK_ERRORS];
	struct workloads workloads;
};

/* What --audit has counted. */
struct exit_totals {
	uint64_t lost; /* only what no drain had reported first */
	struct workloads workloads;
};

/* Takes off what a Deployment, StatefulSet, DaemonSet, Job or CronJob adds to its own name. */
struct string workload_name(const char *pod_name);

/* A workload appears with its first pod, so that a counter's first step is from a scraped 0. */
struct workload *workloads_enter(struct workloads *workloads, const struct pod_name *pod,
				 uint64_t now_ns);
/* For a service that is not a pod. */
struct workload *workloads_enter_named(struct workloads *workloads, const char *namespace,
				       const char *name, uint64_t now_ns);
void workload_leave(struct workload **workload, uint64_t now_ns);
void workloads_free(struct workloads *workloads);
