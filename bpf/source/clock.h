/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The times that a source puts into a chunk. */
#pragma once

#include "abi/target.h"
#include "source/chunk.h"

#define SECOND_NS 1000000000ULL

static __always_inline __u32 clock_second_of_day(void)
{
	return bpf_ktime_get_tai_ns() / SECOND_NS % DAY_SECONDS;
}

/* Stops at a minute. */
static __always_inline __u16 let_go_age_ms(const struct target_config *config, __u64 now_ns)
{
	if (!config->lets_go || now_ns < config->lets_go_ns)
		return 0;
	return bytes_within((now_ns - config->lets_go_ns) / 1000000, 60000);
}
