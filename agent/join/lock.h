/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The holder of a target's lock runs its drain. The kernel releases the lock if the holder dies. */
#pragma once

#include "base/json.h"
#include "policy/outcome.h"

/* A plan's lock has this bit in its id, which no cgroup's id has. */
#define LOCK_ID_OF_PLAN (1ULL << 63)

/* Returns a descriptor, or -EAGAIN if somebody else holds it. */
int lock_take(uint64_t cgroup_id);
void lock_release(uint64_t cgroup_id, int *fd);

/* Takes the lock away from its holder, who must have agreed. Returns a descriptor. */
int lock_replace(uint64_t cgroup_id);
bool lock_was_replaced(int fd);

/* Takes the lock and the socket from a leader that hangs, if that process still has them. */
void lock_break(uint64_t cgroup_id, pid_t leader);

/* Writes into the lock file what `status` shows of the drain. Ending `founder` ends the drain. */
void lock_describe(int fd, pid_t founder, const struct drain_report *report, uint64_t now_ns);

/* Parses what lock_describe() wrote. Returns false if `note` does not describe a drain. */
bool lock_note_parse(const struct json_object *note, struct service_status *status,
		     uint64_t now_ns);

bool lock_is_held(uint64_t id);

/* Whether a drain is running; if so `status` describes it. */
bool lock_peek(uint64_t cgroup_id, struct service_status *status);

void lock_list(struct ids *cgroup_ids);
