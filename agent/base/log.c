// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/auto.h"
#include "base/escape.h"
#include "base/output.h"

#define LINE_BYTES 2048

static bool is_quiet;
static bool shows_debug;
static _Thread_local char failure[LINE_BYTES];

void log_set_quiet(bool quiet)
{
	is_quiet = quiet;
}

void log_set_debug(bool debug)
{
	shows_debug = debug;
}

bool log_shows_debug(void)
{
	return shows_debug;
}

static char *line_format(const char *format, va_list args)
{
	char line[LINE_BYTES] = "ebbtide: ";
	size_t used = strlen(line);

	vsnprintf(line + used, sizeof(line) - used, format, args);
	return text_for_terminal(line);
}

void log_debug(const char *format, ...)
{
	AUTO_FREE char *line = NULL;
	va_list args;

	if (!shows_debug)
		return;
	va_start(args, format);
	line = line_format(format, args);
	va_end(args);
	output_line(STDERR_FILENO, line);
}

void log_note(const char *format, ...)
{
	AUTO_FREE char *line = NULL;
	va_list args;

	if (is_quiet)
		return;
	va_start(args, format);
	line = line_format(format, args);
	va_end(args);
	output_line(STDERR_FILENO, line);
}

void log_error(const char *format, ...)
{
	AUTO_FREE char *line = NULL;
	va_list args;

	va_start(args, format);
	line = line_format(format, args);
	va_end(args);
	fprintf(stderr, "%s\n", line);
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
