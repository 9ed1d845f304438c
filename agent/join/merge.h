/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The rules for several callers of one drain: whose terms are in force, who leads, and when one
 * of them leaves early. Nothing here does I/O or reads a clock.
 */
#pragma once

#include "abi/rules.h"
#include "base/duration.h"
#include "join/request.h"
#include "policy/outcome.h"

/* A leader sends a note every second, unless it has been stopped or frozen. */
#define SILENCE_MAX_NS (30 * SECOND_NS)
#define SILENCE_WHEN_LEAVING_NS (3 * SECOND_NS)

#define NO_ANSWER                                                                                  \
	"the ebbtide that is draining it does not answer: `ebbtide status` names it; continue it " \
	"or kill it"

/* Requests in order of arrival. The first is the founder's, in whose process the drain runs. */
struct drain_requests VECTOR(const struct drain_request *);

struct merged {
	const struct drain_request *in_force;
	/* NULL, or a stronger request that only its own caller can carry out. */
	const struct drain_request *successor;
};

/* The strongest request wins, and the earliest among equals. `report` is the drain's so far. */
struct merged requests_merge(const struct drain_requests *requests,
			     const struct drain_report *report);

/* Whether `seen` has a request from before `replaced_ns` that counts under a successor's rules. */
bool successor_must_wait(const struct snapshot *seen, const struct rules *rules,
			 uint64_t replaced_ns);

/* Whether a `wait` that runs on another caller's terms has reached its own timeout. */
bool joiner_is_overdue(const struct drain_request *request, uint64_t now_ns);

/* Whether a `wait` can return as drained, although a plan keeps the drain paused. */
bool joiner_is_served(const struct drain_request *request, const struct drain_report *report,
		      uint64_t now_ns);

/* Returns when a caller gives up on a leader that it last heard from at `heard_ns`. */
uint64_t joiner_give_up_ns(const struct drain_request *request, uint64_t heard_ns);

/* Whether the drain has ended on weaker terms than the caller's, who then needs another. */
bool joiner_is_unserved(const struct drain_request *request, const struct drain_report *report);
