// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Parses the text of one option into its field of `struct options`. */
#include <event2/util.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "base/address.h"
#include "base/auto.h"
#include "base/duration.h"
#include "base/memory.h"
#include "base/signame.h"
#include "base/suggestion.h"
#include "options/options.h"

#define TEXT_MAX_BYTES 4095

static int choice_find(const char *choices, const char *text)
{
	for (int index = 0; *choices; index++) {
		size_t length = strcspn(choices, "|");

		if (length == strlen(text) && !strncasecmp(choices, text, length))
			return index;
		choices += length + (choices[length] == '|');
	}
	return -1;
}

static int choice_refuse(enum option_id id, const char *text, const char *trimmed)
{
	AUTO_FREE char *choices = must(strdup(option_specs[id].value));
	struct suggestion near = { .typed = trimmed };

	for (char *rest = choices; rest;)
		suggestion_offer(&near, strsep(&rest, "|"));
	return option_refuse(
		id, text,
		suggestion_or(&near, "",
			      string_format("choose one of %s", option_specs[id].value).text)
			.text);
}

static int signal_refuse(enum option_id id, const char *text, const char *trimmed)
{
	bool has_prefix = !strncasecmp(trimmed, "SIG", 3);
	struct suggestion near = { .typed = trimmed + (has_prefix ? 3 : *trimmed == '-') };

	for (int number = 1; number < SIGRTMIN; number++)
		if (sigabbrev_np(number))
			suggestion_offer(&near, sigabbrev_np(number));
	return option_refuse(id, text,
			     suggestion_or(&near, has_prefix ? "SIG" : "",
					   "name a signal such as TERM, SIGQUIT or 15")
				     .text);
}

static int duration_set(enum option_id id, const char *text, uint64_t *ns)
{
	int err = duration_parse(text, ns);

	if (err == -ERANGE)
		return option_refuse(id, text, "the longest duration is 365 days");
	if (err)
		return option_refuse(id, text, "write a duration such as 30, 500ms, 1.5s or 1m30s");
	if (*ns == FOREVER && option_specs[id].type != TYPE_LIMIT)
		return option_refuse(id, text, "it would never end; write a duration such as 2s");
	return 0;
}

static int percent_set(enum option_id id, const char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	if (end == text || end[strspn(end, " %")] || !(*percent > 0))
		return option_refuse(id, text,
				     "give a share of one core, such as 25% or 2.5, or infinity");
	return 0;
}

static int address_set(enum option_id id, const char *text, struct sockaddr_storage *address)
{
	struct endpoint at = {};

	if (evutil_parse_sockaddr_port(text, (struct sockaddr *)address,
				       &(int){ sizeof(*address) }) ||
	    !address_to_endpoint((struct sockaddr *)address, &at) || !at.port)
		return option_refuse(id, text,
				     "give a numeric address and a port, such as "
				     "127.0.0.1:9753, 0.0.0.0:9753 or [::]:9753");
	return 0;
}

int options_set(struct options *options, enum option_id id, const char *text)
{
	const struct option_spec *spec = &option_specs[id];
	void *field = (char *)options + spec->offset;
	AUTO_FREE char *value = text_trimmed(text);
	unsigned long long number;
	int *integer = field;

	if (strlen(text) > TEXT_MAX_BYTES)
		return fail(-EINVAL, "--%s is too long: the limit is %d bytes", spec->name,
			    TEXT_MAX_BYTES);
	options->given[id] = text;
	if (spec->type == TYPE_LIST ||
	    (option_names_target(id) && verb_takes_many_targets(options->verb))) {
		if (options->listed_count == LISTED_MAX)
			return fail(-EINVAL, "too many repeated options: the limit is %d",
				    LISTED_MAX);
		options->listed[options->listed_count++] = (struct listed){ id, text };
	}

	switch (spec->type) {
	case TYPE_SWITCH:
		*(bool *)field = true;
		return 0;
	case TYPE_TEXT:
		*(const char **)field = text;
		return 0;
	case TYPE_LIST:
		return 0;
	case TYPE_PERCENT:
		return percent_set(id, value, field);
	case TYPE_ADDRESS:
		return address_set(id, value, field);
	case TYPE_PID:
	case TYPE_COUNT:
		if (!text_to_number(value, INT_MAX, &number) || !number)
			return option_refuse(id, text,
					     spec->type == TYPE_PID ?
						     "give one process id, such as 4242" :
						     "give a whole number from 1 up");
		*integer = (int)number;
		return 0;
	case TYPE_SIGNAL:
		*integer = signal_parse(value);
		return *integer < 0 ? signal_refuse(id, text, value) : 0;
	case TYPE_CHOICE:
		*integer = choice_find(spec->value, value);
		return *integer < 0 ? choice_refuse(id, text, value) : 0;
	default:
		return duration_set(id, text, field);
	}
}
