// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* deploy/install/help-table.sh reads the layout of `ebbtide --help-all`. */
#include "cli/help.h"

#include <string.h>
#include <sys/param.h>

#include "base/duration.h"
#include "base/suggestion.h"
#include "cli/usage.h"

#define LINE_COLUMNS 79
#define SUMMARY_COLUMN 29
#define BRIEF_COLUMN 23
#define ENTRY_INDENT 6

#define TARGET_LINE \
	"TARGET: --unit NAME, --container NAME, --pod UID, --cgroup PATH, --pid N, --self"
#define DURATION_LINE "D is a duration, such as 30 (seconds), 500ms, 1.5s, 2min, 1m30s or 1h."
#define EXIT_LINE "Exit: 0 drained, 1 error, 2 bad usage, 3 forced, 4 not drained, still running."

static const char *const group_headings[OPTION_GROUPS] = {
	[GROUP_TARGET] = "Choosing the target",
	[GROUP_PROCEDURE] = "How to go about it",
	[GROUP_WAITING] = "How long to wait",
	[GROUP_CLIENTS] = "Turning new work away",
	[GROUP_SIGNALS] = "Signals",
	[GROUP_WORK] = "What counts as work",
	[GROUP_IGNORES] = "What to ignore",
	[GROUP_WATCHING] = "Watching",
	[GROUP_KUBERNETES] = "Kubernetes",
	[GROUP_OUTPUT] = "Output and help",
};

static void paragraph_print(int indent, const char *text)
{
	size_t room = LINE_COLUMNS - indent;

	while (*text) {
		const char *space = strlen(text) > room ? memrchr(text, ' ', room + 1) : NULL;
		size_t length = space ? (size_t)(space - text) : strlen(text);

		printf("%*s%.*s\n", indent, "", (int)length, text);
		text += length + !!space;
	}
}

/* The right part begins at `column`, or two spaces after a left part that is too wide for that. */
static void columns_print(const char *left, int column, const char *right)
{
	printf("  %-*s  %s\n", column - 4, left, right);
}

static void examples_print(const struct usage *usage)
{
	const struct example *end = usage->examples;
	int width = 0;

	for (; end < usage->examples + EXAMPLES_MAX && end->arguments; end++)
		width = MAX(width, (int)strlen(end->arguments));
	puts("Examples:");
	for (const struct example *each = usage->examples; each < end; each++)
		printf("  ebbtide %-*s  # %s\n", width, each->arguments, each->comment);
	putchar('\n');
}

/* Returns "--timeout D" or "-v, --verbose". */
static struct string option_form(const struct option_spec *spec)
{
	return string_format("%s--%s%s%s",
			     spec->letter ? string_format("-%c, ", spec->letter).text : "",
			     spec->name, spec->value ? " " : "", spec->value ?: "");
}

/* Returns the default that a time or a choice really has for this verb, or else nothing. */
static struct string default_string(const struct option_spec *spec, enum verb verb)
{
	struct options defaults = { .verb = verb };
	const void *field = (const char *)&defaults + spec->offset;
	const char *choice = spec->value;

	options_complete(&defaults);
	if ((spec->type == TYPE_DURATION || spec->type == TYPE_LIMIT) && *(const uint64_t *)field)
		return string_format(" (default %gs)",
				     (double)*(const uint64_t *)field / SECOND_NS);
	if (spec->type != TYPE_CHOICE)
		return (struct string){};
	for (int index = *(const int *)field; index; index--)
		choice += strcspn(choice, "|") + 1;
	return string_format(" (default %.*s)", (int)strcspn(choice, "|"), choice);
}

struct string help_verbs_of(enum option_id id)
{
	const char *names[VERBS];
	size_t count = 0;

	for (int verb = 0; verb < VERBS; verb++)
		if (option_applies(id, verb))
			names[count++] = verb_names[verb];
	return words_join(names, count, "", "and");
}

/* `verbs` has a bit for each verb whose options are wanted. */
static void groups_print(unsigned int verbs)
{
	bool has_many_verbs = verbs & (verbs - 1);

	for (enum option_group group = 0; group < OPTION_GROUPS; group++) {
		size_t printed = 0;

		for (int id = 0; id < OPTIONS; id++) {
			const struct option_spec *spec = &option_specs[id];

			if (spec->group != group || !(spec->verbs & verbs))
				continue;
			if (!printed++)
				printf("\n%s:\n", group_headings[group]);
			printf("  %s\n", option_form(spec).text);
			paragraph_print(ENTRY_INDENT,
					string_format("%s. %s", spec->brief, spec->help).text);
			if (spec->by_default)
				paragraph_print(
					ENTRY_INDENT,
					string_format("Default: %s.", spec->by_default).text);
			if (has_many_verbs)
				paragraph_print(
					ENTRY_INDENT,
					string_format("Verbs: %s.", help_verbs_of(id).text).text);
		}
	}
}

static struct string verb_description(enum verb verb)
{
	return string_format("%s. %s", verb_usages[verb].summary, verb_usages[verb].description);
}

static void overview_begin(void)
{
	puts("Usage: ebbtide VERB [OPTION...], or ebbtide --version");
	examples_print(&overview_usage);
	printf("%s.\n", overview_usage.summary);
}

void help_print_overview(void)
{
	overview_begin();
	for (int verb = 0; verb < VERBS; verb++)
		columns_print(
			string_format("ebbtide %s %s", verb_names[verb], verb_usages[verb].operands)
				.text,
			SUMMARY_COLUMN, verb_usages[verb].summary);
	puts("\n" TARGET_LINE);
	puts("Common options: --timeout 30s, --dry-run (for stop), --json, -v (to explain).");
	puts(EXIT_LINE);
	puts("See `ebbtide VERB --help` for one verb, and --help-all for every option.");
}

void help_print_everything(void)
{
	overview_begin();
	puts("\nVerbs:");
	for (int verb = 0; verb < VERBS; verb++) {
		printf("  ebbtide %s [OPTION...] %s\n", verb_names[verb],
		       verb_usages[verb].operands);
		paragraph_print(ENTRY_INDENT, verb_description(verb).text);
	}
	groups_print(~0U);
	puts("\n" TARGET_LINE "\n" DURATION_LINE "\n" EXIT_LINE);
}

static void verb_begin(enum verb verb)
{
	printf("Usage: ebbtide %s [OPTION...] %s\n", verb_names[verb], verb_usages[verb].operands);
	examples_print(&verb_usages[verb]);
	paragraph_print(0, verb_description(verb).text);
	if (option_applies(OPTION_CGROUP, verb))
		puts(TARGET_LINE);
}

void help_print_verb(enum verb verb)
{
	bool has_duration = false;

	verb_begin(verb);
	puts("\nCommon options:");
	for (const struct option_spec *spec = option_specs; spec < option_specs + OPTIONS; spec++) {
		if (!(spec->common & 1U << verb))
			continue;
		has_duration |= spec->type == TYPE_DURATION || spec->type == TYPE_LIMIT;
		columns_print(
			option_form(spec).text, BRIEF_COLUMN,
			string_format("%s%s", spec->brief, default_string(spec, verb).text).text);
	}
	printf("\n%s`ebbtide %s --help-all` lists every option.\n",
	       has_duration ? "D is a time: 30s, 500ms, 2min. " : "", verb_names[verb]);
}

void help_print_verb_in_full(enum verb verb)
{
	verb_begin(verb);
	groups_print(1U << verb);
	if (option_applies(OPTION_STREAMS, verb))
		puts("\n" DURATION_LINE);
}
