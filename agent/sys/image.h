/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a probe depends on in a running program. It is much cheaper to read than the mappings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct image {
	/* An exec changes these, unless it is of the same program with no randomisation. */
	uint64_t code_address;
	uint64_t stack_address;
	uint64_t code_kb; /* grows when a library is loaded */
	bool has_seccomp_filter;
	bool has_shadow_stack;
};

/* Any thread may call this. Returns -ESRCH if `tid` is no living thread of `pid`. */
int image_read(struct image *image, pid_t pid, pid_t tid);

static inline bool image_is_same(const struct image *one, const struct image *other)
{
	return one->code_address == other->code_address &&
	       one->stack_address == other->stack_address;
}
