/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Closes tcx links on a thread of its own. Each close waits for an RCU grace period with the RTNL
 * lock held, so the interfaces of a hundred pods take seconds, however many threads there are.
 */
#pragma once

#include "abi/target.h"
#include "base/memory.h"
#include "observe/background.h"

struct unused_link {
	struct found_route route;
	int fd;
};

/* The thread runs only while there are links to close. */
struct detacher {
	struct background thread;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_closed;
	struct VECTOR(struct unused_link) links; /* the thread is closing the first */
};

void detacher_init(struct detacher *detacher);

/* Waits until all links are closed. */
void detacher_destroy(struct detacher *detacher);

/* Takes over the descriptor. */
void detacher_add(struct detacher *detacher, struct unused_link link);

/* Returns once the detacher has no link on that route. It does not wait for the others. */
void detacher_clear_route(struct detacher *detacher, struct found_route route);
