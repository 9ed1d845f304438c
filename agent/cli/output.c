// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What several verbs print. */
#include "cli/verbose.h"
#include "cli/verbs.h"
#include "plan/run.h"
#include "report/words.h"

int report_failure(enum exit_code code)
{
	log_error("%s", failure_text());
	return (int)code;
}

int report_refusal(enum exit_code code)
{
	const char *text = failure_text();
	bool is_sentence = text_ends_with(text, ".") || text_ends_with(text, "?");

	log_error("%s%s Nothing was changed.", text, is_sentence ? "" : ".");
	return (int)code;
}

int cli_open_target(struct cgroup *group, const struct options *options)
{
	int err = resolve_target(group, options);

	if (!err)
		verbose_name_target(group, options);
	return err ? report_refusal(err == -ENOTUNIQ ? EXIT_USAGE : EXIT_ERROR) : 0;
}

void ending_print(const struct ending *ending, const struct options *options, FILE *people)
{
	if (ending->outcome == OUTCOME_ERROR)
		log_error("%s", ending->text);
	else if (options->json)
		puts(json_line(ending->json));
	else if (!options->quiet)
		fputs(ending->text, people);
	fflush(stdout);
}

void plan_report_print(struct json_object *report, const struct options *options)
{
	AUTO_FREE char *text = timeline_text(report);

	if (options->json)
		puts(json_line(report));
	else if (!options->quiet)
		fputs(text, stdout);
	fflush(stdout);
}

int plan_report_conclude(struct json_object *report, const struct options *options)
{
	plan_report_print(report, options);
	return outcome_exit_code(outcome_find(json_text(report, "outcome")));
}
