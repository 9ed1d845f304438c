/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A witness is what remains of a leader that has been replaced. The successor attached too late to
 * know how far the requests in flight have got, so the witness goes on sampling, and hangs up on
 * the successor once they are over. It also keeps the target tracked, in case the successor dies.
 */
#pragma once

#include <event2/event.h>

#include "observe/target.h"

struct witness;

/* Takes ownership of `successor_fd`. `options` are the successor's, and are not kept. */
struct witness *witness_new(struct event_base *loop, struct observer *observer,
			    const struct cgroup *group, const struct options *options,
			    int successor_fd);
bool witness_is_over(const struct witness *witness);
void witness_free(struct witness **freed);
