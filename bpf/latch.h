/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One write to this map opens or closes every gate of a target, with or without an agent. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "abi/gate.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} latch SEC(".maps");

static __always_inline enum latch latch_state(void)
{
	__u32 only = 0, *state = bpf_map_lookup_elem(&latch, &only);

	return state ? *state : LATCH_OPEN;
}
