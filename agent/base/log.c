// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/escape.h"
#include "base/log_verbose.h"
#include "base/output.h"

#define LINE_BYTES 2048

static bool is_quiet;
static bool shows_debug;
static uint64_t debug_start_ns;
static struct string debug_subject;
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

void log_set_start(uint64_t start_ns)
{
	debug_start_ns = start_ns;
}

void log_set_subject(const char *subject)
{
	debug_subject = string_format("%s: ", subject);
}

static char *line_format(const char *format, va_list args)
{
	char line[LINE_BYTES] = "ebbtide: ";
	size_t used = strlen(line);

	vsnprintf(line + used, sizeof(line) - used, format, args);
	return text_for_terminal(line);
}

static bool debug_line_write(const char *text)
{
	uint64_t ms = (clock_now_ns() - debug_start_ns) / MS_NS;
	char line[LINE_BYTES + 64];
	AUTO_FREE char *escaped = NULL;

	if (debug_start_ns)
		snprintf(line, sizeof(line), "ebbtide: [%" PRIu64 ".%03" PRIu64 "s] %s", ms / 1000,
			 ms % 1000, text);
	else
		snprintf(line, sizeof(line), "ebbtide: %s", text);
	escaped = text_for_terminal(line);
	return output_line(STDERR_FILENO, escaped);
}

void log_debug(const char *format, ...)
{
	size_t subject_bytes = strlen(debug_subject.text);
	static size_t dropped;
	char text[LINE_BYTES];
	va_list args;

	if (!shows_debug)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (dropped && debug_line_write(string_format("%s dropped here, as stderr was full",
						      counted(dropped, "line").text)
						.text))
		dropped = 0;
	dropped += !debug_line_write(
		text + (text_starts_with(text, debug_subject.text) ? subject_bytes : 0));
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
