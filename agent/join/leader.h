/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Runs the one drain of a target for all who ask for it, and sends each of them the same progress
 * and the same ending. The caller who has started it is the founder, and it runs in that caller's
 * process or in a resident agent. When the founder goes, the drain goes too, and the others elect a
 * new leader.
 */
#pragma once

#include <event2/event.h>

#include "join/witness.h"

struct leader;

/* Returns the founder's connection to the new leader, or -EAGAIN if the target has one already. */
int leader_start(struct leader **founded, struct event_base *loop, struct observer *observer,
		 const struct cgroup *group);

/*
 * Like leader_start(), for a caller that the present leader has asked to lead. It replaces that
 * leader only once its own drain has started, so an earlier failure changes nothing for the others.
 */
int leader_succeed(struct leader **founded, struct event_base *loop, struct observer *observer,
		   const struct cgroup *group);

/*
 * Like leader_start(), in a resident agent and for a founder in another process, whose connection
 * the second function takes over. `founder_left` is made active when the leader is to be freed.
 */
int leader_host(struct leader **founded, struct event_base *loop, struct observer *observer,
		const struct cgroup *group, struct event *founder_left);
void leader_admit_founder(struct leader *leader, int fd);

/* The drain waits for requests that only another process sees, until `reason` is NULL again. */
void leader_await_witness(struct leader *leader, const char *reason);

/* Returns the witness of a leader that has been replaced, for the caller to free. */
struct witness *leader_take_witness(struct leader *leader);

void leader_free(struct leader **freed);
