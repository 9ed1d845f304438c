/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The lines of --verbose. Each is about a subject, which is the name of a cgroup. It goes to the
 * debug log, and to those who have subscribed to that subject on behalf of another process.
 *
 * People paste these lines into bug reports, so they must hold nothing of what a service sends or
 * receives, and no command line. Only the loop's thread may call these functions.
 */
#pragma once

#include <stdint.h>

#include "base/log.h"

typedef void explain_handler(void *context, const char *line);

/* `subject` is borrowed. A context has one subscription at most. */
void explain_subscribe(const char *subject, explain_handler *handler, void *context);
void explain_unsubscribe(const void *context);

/* Returns 0 if nobody listens. The number grows when somebody new does, who has missed the rest. */
uint64_t explain_audience(const char *subject);

PRINTF(2) void explain_line(const char *subject, const char *format, ...);

/* The arguments are not evaluated unless somebody listens. */
#define explain(subject, ...) \
	(explain_audience(subject) ? explain_line((subject), __VA_ARGS__) : (void)0)
