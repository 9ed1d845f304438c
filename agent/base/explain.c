// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/explain.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define LINE_BYTES 2048
/* The number of the debug log, as a listener. Subscribers come after it. */
#define OWN_LOG 1

struct subscriber {
	const char *subject;
	explain_handler *handler;
	void *context;
	uint64_t number;
};

static struct VECTOR(struct subscriber) subscribers;

void explain_subscribe(const char *subject, explain_handler *handler, void *context)
{
	static uint64_t latest = OWN_LOG;

	explain_unsubscribe(context);
	vector_append(&subscribers, ((struct subscriber){ subject, handler, context, ++latest }));
}

void explain_unsubscribe(const void *context)
{
	vector_each(subscriber, &subscribers)
		if (subscriber->context == context)
			vector_remove(&subscribers, subscriber);
	if (!subscribers.count)
		vector_free(&subscribers);
}

uint64_t explain_audience(const char *subject)
{
	uint64_t newest = log_shows_debug() ? OWN_LOG : 0;

	vector_each(subscriber, &subscribers)
		if (!strcmp(subscriber->subject, subject))
			newest = MAX(newest, subscriber->number);
	return newest;
}

void explain_line(const char *subject, const char *format, ...)
{
	char text[LINE_BYTES], line[2 * LINE_BYTES];
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	snprintf(line, sizeof(line), "%.1024s: %s", subject, text);
	log_debug("%s", line);
	vector_each(subscriber, &subscribers)
		if (!strcmp(subscriber->subject, subject))
			subscriber->handler(subscriber->context, line);
	errno = saved;
}
