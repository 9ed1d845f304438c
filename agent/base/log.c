// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/log.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/auto.h"
#include "base/text.h"

#define LINE_BYTES 2048

static bool is_quiet;
static char failure[LINE_BYTES];

void log_set_quiet(bool quiet)
{
	is_quiet = quiet;
}

static void log_line(const char *format, va_list args)
{
	AUTO_FREE char *escaped = NULL;
	char line[LINE_BYTES];

	vsnprintf(line, sizeof(line), format, args);
	escaped = text_for_terminal(line);
	fprintf(stderr, "ebbtide: %s\n", escaped);
}

void log_note(const char *format, ...)
{
	struct pollfd reader = { .fd = STDERR_FILENO, .events = POLLOUT };
	va_list args;

	if (is_quiet || poll(&reader, 1, 0) != 1)
		return;
	va_start(args, format);
	log_line(format, args);
	va_end(args);
}

void log_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line(format, args);
	va_end(args);
}

void failure_set(const char *format, ...)
{
	/* The arguments may include the previous failure. */
	char next[sizeof(failure)];
	va_list args;

	va_start(args, format);
	vsnprintf(next, sizeof(next), format, args);
	va_end(args);
	memcpy(failure, next, sizeof(failure));
}

const char *failure_text(void)
{
	return failure;
}
