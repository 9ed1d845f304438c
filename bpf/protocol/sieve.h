/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Matches a path or a User-Agent against --ignore-path or --ignore-agent as its bytes go by. */
#pragma once

#include "platform.h"

#include "abi/rules.h"

struct sifting {
	__u64 expected[SIEVE_WORDS]; /* the characters that would carry a match on */
	bool has_begun;
};

/* True if a pattern ends with this byte. */
int sieve_sift(const struct sieve *sieve, struct sifting *sifting, __u8 byte, bool is_safe_method);
