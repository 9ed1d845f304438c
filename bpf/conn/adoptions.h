/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Asks a resident agent for a sample, to find out who holds a new listener. */
#pragma once

#include "maps.h"

/* Nobody else reads it, and it may fill up. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} adoptions SEC(".maps") __weak;

static __always_inline void adoption_announce(struct conn *listener)
{
	bpf_ringbuf_output(&adoptions, &listener->target, sizeof(listener->target), 0);
}
