/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lines for stderr. Each is escaped here, so callers may put anybody's text in one. */
#pragma once

#include <stdbool.h>

#define PRINTF(format_arg) __attribute__((format(printf, (format_arg), (format_arg) + 1)))

void log_set_quiet(bool quiet);
void log_set_debug(bool debug);
bool log_shows_debug(void);

/* Logs why a decision was taken. It is off by default, and dropped if stderr is full. */
PRINTF(1) void log_debug(const char *format, ...);

/* Logs progress or a warning. The line is dropped if stderr is full, so this never blocks. */
PRINTF(1) void log_note(const char *format, ...);

PRINTF(1) void log_error(const char *format, ...);

/*
 * The function that knows why something failed writes the message, once, with fail(); its callers
 * pass the negative errno up, and whoever talks to the user prints failure_text().
 */
PRINTF(1) void failure_set(const char *format, ...);
const char *failure_text(void);

#define fail(error, ...)                  \
	({                                \
		int error_ = (error);     \
		failure_set(__VA_ARGS__); \
		error_ < 0 ? error_ : -1; \
	})
