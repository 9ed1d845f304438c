/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The memory of the probed process. Each call returns false on a fault, and may be half done. */
#pragma once

#include "source/platform.h"

#ifdef __bpf__

static __always_inline bool memory_read(void *to, __u64 address, __u64 bytes)
{
	return !bpf_probe_read_user(to, bytes, (const void *)address);
}

static __always_inline bool memory_write(__u64 address, const void *from, __u64 bytes)
{
	return !bpf_probe_write_user((void *)address, from, bytes);
}

#else

/* A unit test defines these. */
bool memory_read(void *to, __u64 address, __u64 bytes);
bool memory_write(__u64 address, const void *from, __u64 bytes);

#endif
