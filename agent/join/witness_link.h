/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A leader's connection to a witness: a process that sees requests from before the leader's drain.
 * That is the leader which it has replaced, or a resident agent. The drain waits for those
 * requests.
 */
#pragma once

#include "join/leader.h"
#include "join/residents.h"

struct witness_link;

/* These take ownership of `fd`. The leader must outlive the link. */
struct witness_link *witness_link_to_predecessor(struct event_base *loop, struct leader *leader,
						 int fd, bool sees_work);
struct witness_link *witness_link_to_resident(struct event_base *loop, struct leader *leader,
					      int fd, struct residents *residents,
					      uint64_t resident);
void witness_link_free(struct witness_link **freed);

/* Call this at each note of the leader's drain. */
void witness_link_check(struct witness_link *link);
