/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One sample of a target. Every decision is made from it, and every output renders it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/target.h"
#include "base/memory.h"
#include "policy/tls_status.h"

struct works VECTOR(struct found_work);
struct losses VECTOR(struct found_loss);

struct snapshot {
	/* NULL, or why work may have been missed. A partial sample proves nothing. */
	const char *incomplete;
	uint64_t taken_ns; /* when the sample began */
	uint64_t active_ns; /* the latest sign of work, even between samples; 0: none */
	uint64_t busy_ns; /* the latest sample, by any drain, that found work */
	uint64_t replies; /* replies begun since the packet programs were attached */
	uint64_t replies_before; /* the value of `replies` when the sample began */
	uint64_t repeated_ns; /* when a connection last had a second reply; 0: never */
	uint32_t repeats;
	uint16_t repeating_port;
	bool many_repeat; /* more than one client had a second reply */
	bool may_not_take_turns; /* some exchange did not follow HTTP/1's request-reply order */
	uint32_t broker_connections;
	struct counts counts;
	struct tls_status tls;
	size_t blocker_count;
	size_t nonblocking_count;
	/* These two come last, for snapshot_clear(). */
	struct found_work blockers[BLOCKERS_MAX]; /* the oldest work, oldest first */
	struct found_work nonblocking[BLOCKERS_MAX]; /* the oldest work that holds no drain */
};

/* Writes only to the part of the lists that was in use, so that the rest takes up no memory. */
void snapshot_clear(struct snapshot *seen);

void snapshot_add_blocker(struct snapshot *seen, const struct found_work *work);
/* Adds a blocker and counts it. Use this for work that the kernel has not counted. */
void snapshot_count(struct snapshot *seen, const struct found_work *work);
void snapshot_add_nonblocking(struct snapshot *seen, const struct found_work *work);
/* At the end of a drain non-blocking streams are cut like any other work, and listed with it. */
void snapshot_count_nonblocking_streams(struct snapshot *seen);

/* Returns the oldest blocker that is computing, writing or waiting on an upstream, or NULL. */
const struct found_work *snapshot_find_job(const struct snapshot *seen);

/* Counts all the work that holds a drain. */
uint32_t snapshot_inflight(const struct snapshot *seen);
/* Counts only the work that has a client waiting on an open connection. */
uint32_t snapshot_requests(const struct snapshot *seen);
/* Returns 0 if there is no request. */
uint64_t snapshot_oldest_request_ns(const struct snapshot *seen);
uint32_t snapshot_unverified(const struct snapshot *seen);
/* Counts the work in flight that did not fit in `blockers`. */
uint32_t snapshot_unlisted(const struct snapshot *seen);

uint64_t snapshot_replies_owed(const struct snapshot *seen);
/* Whether requests that were waiting at one sample had gone by a later one, with no reply. */
bool snapshot_lost_requests(const struct snapshot *before, const struct snapshot *after);
