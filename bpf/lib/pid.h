/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "kernel_types.h"

/* The number that `pid` has in the PID namespace at that depth, or 0. */
static __always_inline __u32 pid_at_level(struct pid *pid, unsigned int level)
{
	struct upid *upid = (void *)pid + bpf_core_field_offset(struct pid, numbers);

	if (!pid || BPF_CORE_READ(pid, level) < level)
		return 0;
	upid = (void *)upid + (__u64)level * bpf_core_type_size(struct upid);
	return BPF_CORE_READ(upid, nr);
}
