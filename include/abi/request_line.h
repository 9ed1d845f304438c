/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* The path ends at a space or a query. A longer one than fits is cut short all the same. */
#define LINE_ENDED 79
/* The path goes on with something that is not kept, such as a parameter. */
#define LINE_ENDED_EARLY 80

/* The start of a request line, kept for reports: "GET /cart". It stops before any query. */
struct request_line {
	char text[LINE_ENDED];
	__u8 bytes; /* the length so far, or one of the two above */
} __attribute__((aligned(8)));

static inline bool request_line_is_whole(const struct request_line *line)
{
	return line->bytes == LINE_ENDED && !line->text[sizeof(line->text) - 2];
}
