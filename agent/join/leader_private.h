/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by leader.c, callers.c and arbiter.c. Each calls only those after it. */
#pragma once

#include "drain/drain.h"
#include "join/acceptor.h"
#include "join/member.h"
#include "join/witness.h"

enum leader_state {
	LEADER_SUCCEEDING, /* the previous leader still has the lock */
	LEADER_LEADING,
	LEADER_RESIGNED,
};

struct leader {
	const struct cgroup *group;
	struct event_base *loop;
	struct observer *observer;
	struct drain *drain;
	struct witness *witness; /* NULL until this leader has been replaced */
	struct event *founder_left; /* NULL if the founder is in this process */
	pid_t founder_pid;
	uint64_t founder_read_ns; /* when it was last seen to have read all that we had sent */
	enum leader_state state;
	int lock_fd;
	struct acceptor *acceptor;
	struct VECTOR(struct member *) members; /* in order of arrival, so the founder is first */
	/* No request is freed early, since the drain's report may point into any of them. */
	struct VECTOR(struct drain_request *) requests;
	const struct drain_request *in_force; /* NULL if nobody awaits the drain's result */
};

static inline struct member *founder_of(const struct leader *leader)
{
	return leader->members.items[0];
}

/* Adds a caller on the connection `fd`, and takes ownership of `fd`. */
void callers_admit(struct leader *leader, int fd);

/* Passes an event of the drain on to each caller. */
void callers_notify(struct leader *leader, enum drain_event event,
		    const struct drain_report *report);

void callers_free(struct leader *leader);

/* Applies the terms that should be in force. If they fail, it rejects them and tries the next. */
void arbiter_update(struct leader *leader);

/* Sends failure_text() to that caller, and hangs up. */
void arbiter_reject(struct member *member);

/* See `fall_back` in struct drain_setup. */
bool arbiter_fall_back(struct leader *leader);

/* Drops the joiners' requests. They get no ending, and so elect a new leader when we hang up. */
void arbiter_abandon_joiners(struct leader *leader);
