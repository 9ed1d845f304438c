/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a borrowed socket is doing now. Since the sample, a request may have got in, a message gone
 * out, or the descriptor been reused, so look again before closing it.
 */
#pragma once

#include "observe/target.h"

struct socket_state {
	struct conn conn;
	uint64_t received_bytes;
	uint32_t unsent_bytes;
	int unacknowledged_bytes; /* the unsent ones too */
};

/* Returns false if the socket is not a tracked connection of this target. */
bool socket_state_read(struct socket_state *state, const struct target *target, int fd);
