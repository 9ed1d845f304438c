// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "options/settings.h"

#include <string.h>

#include "base/duration.h"
#include "base/memory.h"
#include "base/signame.h"

static struct string choice_string(const char *choices, int index)
{
	while (index--)
		choices += strcspn(choices, "|") + 1;
	return string_format("%.*s", (int)strcspn(choices, "|"), choices);
}

/* Returns an empty string for an option that was not given, and has no default to show. */
static struct string value_string(const struct options *options, enum option_id id)
{
	const struct option_spec *spec = &option_specs[id];
	const void *field = (const char *)options + spec->offset;

	if ((id == OPTION_KILL_AFTER && !options->given[id]) ||
	    (id == OPTION_HOLD_FOR && options->gate != GATE_HOLD))
		return (struct string){};
	switch (spec->type) {
	case TYPE_DURATION:
	case TYPE_LIMIT:
		return *(const uint64_t *)field == FOREVER ?
			       string_format("infinity") :
			       duration_string(*(const uint64_t *)field);
	case TYPE_CHOICE:
		return choice_string(spec->value, *(const int *)field);
	case TYPE_SIGNAL:
		return signal_name(*(const int *)field);
	case TYPE_PERCENT:
		return string_format("%g", *(const double *)field);
	default:
		return string_format("%s", options->given[id] ?: "");
	}
}

static bool option_is_listed(const struct options *options, enum option_id id)
{
	for (size_t i = 0; i < options->listed_count; i++)
		if (options->listed[i].id == id)
			return true;
	return false;
}

char *options_settings(const struct options *options)
{
	char *text = NULL;
	size_t size;
	FILE *line = must(open_memstream(&text, &size));

	fputs(verb_names[options->verb], line);
	for (int id = 0; id < OPTIONS; id++) {
		const struct option_spec *spec = &option_specs[id];

		if (!option_applies(id, options->verb) || option_is_listed(options, id) ||
		    id == OPTION_REASON || id == OPTION_VERBOSE)
			continue;
		if (spec->type == TYPE_SWITCH && options->given[id])
			fprintf(line, " --%s", spec->name);
		else if (spec->type != TYPE_SWITCH && *value_string(options, id).text)
			fprintf(line, " --%s=%s", spec->name, value_string(options, id).text);
	}
	for (size_t i = 0; i < options->listed_count; i++)
		fprintf(line, " --%s=%s", option_specs[options->listed[i].id].name,
			options->listed[i].text);
	fclose(line);
	return must(text);
}
