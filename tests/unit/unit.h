/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* cmocka's would collide with base/log.h's. */
#undef fail

#include "base/auto.h"
#include "base/duration.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			assert_string_equal(text, "..." part "..."); \
	} while (0)

/* xorshift64: the same numbers on every run. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return *seed % limit;
}
