/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Durations and moments are nanoseconds; moments are on CLOCK_MONOTONIC, as in BPF. */
#pragma once

#include <stdint.h>

#include "base/text.h"

#define MS_NS 1000000ULL
#define SECOND_NS 1000000000ULL
#define FOREVER UINT64_MAX
#define DURATION_MAX_NS (365ULL * 24 * 3600 * SECOND_NS)

/* TCP keeps its times in jiffies, which last 10 ms at most. */
#define JIFFY_MAX_NS (10 * MS_NS)

/* Parses "30", "500ms", "1m 30s" or "infinity". Returns -ERANGE past DURATION_MAX_NS. */
int duration_parse(const char *text, uint64_t *ns);

/* Formats a duration for people, as in "40ms", "7.1s" or "4m55s". */
struct string duration_string(uint64_t ns);

uint64_t clock_now_ns(void);

static inline uint64_t time_after(uint64_t moment_ns, uint64_t duration_ns)
{
	return duration_ns > FOREVER - moment_ns ? FOREVER : moment_ns + duration_ns;
}

/* Returns 0 once the moment has passed. */
static inline uint64_t time_until(uint64_t moment_ns, uint64_t now_ns)
{
	if (moment_ns == FOREVER)
		return FOREVER;
	return moment_ns > now_ns ? moment_ns - now_ns : 0;
}
