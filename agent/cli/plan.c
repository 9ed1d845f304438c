// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `plan` verb, with all its actions but `run`. */
#include <string.h>

#include "base/escape.h"
#include "base/suggestion.h"
#include "cli/verbs.h"
#include "join/lock.h"
#include "plan/load.h"
#include "plan/machine.h"
#include "plan/outline.h"
#include "plan/record.h"
#include "sys/rights.h"
#include "sys/statedir.h"

enum action { ACTION_RUN, ACTION_CHECK, ACTION_SHOW, ACTION_STATUS, ACTION_RESUME, ACTIONS };

static int action_find(const struct invocation *invocation)
{
	static const char *const names[ACTIONS] = { "run", "check", "show", "status", "resume" };
	const struct options *options = &invocation->options;
	const char *typed = invocation->plan_action ?: "";
	const char *form = "ebbtide plan run|check|show|status|resume FILE";
	struct suggestion near = { .typed = typed };
	int action = 0;

	for (; action < ACTIONS && strcmp(typed, names[action]) != 0; action++)
		suggestion_offer(&near, names[action]);
	if (action == ACTIONS && (invocation->plan_file || near.best || near.completion_count))
		return fail(-EINVAL, "plan has no action '%.80s': %s", typed,
			    suggestion_or(&near, "", string_format("write %s", form).text).text);
	if (!invocation->plan_file)
		return fail(-EINVAL, "plan needs an action and a file: %s", form);
	if (action != ACTION_RUN && (options->on_signal || options->reason))
		return fail(-EINVAL, "--on-signal and --reason are only for `plan run`");
	if (action != ACTION_RUN && action != ACTION_SHOW && options->from)
		return fail(-EINVAL, "--from is only for `plan run` and `plan show`");
	return action;
}

static int plan_status(const char *path, const struct options *options)
{
	AUTO_JSON struct json_object *record = NULL;

	if (statedir_prepare())
		return report_failure(EXIT_ERROR);
	record = record_read(path);
	plan_report_print(record, options);
	return EXIT_SUCCESS;
}

static int plan_resume(const struct plan *plan, const char *path, const struct options *options)
{
	AUTO_JSON struct json_object *result = json_new();
	struct json_object *resumed = json_set_list(result, "resumed");
	int code = EXIT_SUCCESS;

	if (rights_check_capabilities(VERB_RESUME) || statedir_prepare())
		return report_failure(EXIT_ERROR);
	if (lock_is_held(plan_id(path))) {
		log_error("%s is running, so nothing was reopened: interrupt it, and then resume. "
			  "`ebbtide plan status` shows its pid.",
			  path);
		return EXIT_ERROR;
	}
	for (size_t i = plan->services.count; i--;) {
		const struct plan_service *service = &plan->services.items[i];
		bool may_be_gone = service->is_optional || service->options.verb == VERB_STOP;
		AUTO(cgroup_close) struct cgroup group = {};

		if (plan_target_open(&group, &service->options, may_be_gone))
			code = report_failure(EXIT_ERROR);
		else if (group.path)
			code = resume_cgroup(&group, &service->options, resumed) ?: code;
	}
	resumed_print(result, options, NULL, code);
	return code;
}

static int plan_show(const struct plan *plan, const struct task_files *files, size_t first_phase,
		     const struct options *options)
{
	AUTO_JSON struct json_object *outline = outline_new(plan, &files->tasks, first_phase);

	if (options->json)
		puts(json_line(outline));
	else if (!options->quiet)
		outline_print(outline, stdout);
	return EXIT_SUCCESS;
}

static int plan_approve(const struct plan *plan, const struct task_files *files,
			const struct options *options)
{
	size_t tasks = plan->tasks.count + files->tasks.count;
	AUTO_JSON struct json_object *summary = json_new();

	json_set_number(summary, "services", plan->services.count);
	json_set_number(summary, "phases", plan->phases.count);
	json_set_number(summary, "tasks", tasks);
	if (options->json)
		puts(json_line(summary));
	else if (!options->quiet)
		page_line(stdout, "%s: valid, with %s, %s and %s", plan->document->path,
			  counted(plan->services.count, "service").text,
			  counted(plan->phases.count, "phase").text, counted(tasks, "task").text);
	return EXIT_SUCCESS;
}

int verb_plan(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	AUTO(plan_free) struct plan plan = {};
	AUTO(task_files_free) struct task_files files = {};
	AUTO_FREE char *typed = text_trimmed(invocation->plan_file ?: "");
	AUTO_FREE char *from = text_trimmed(options->from ?: "");
	AUTO_FREE char *path = NULL;
	int action = action_find(invocation), first_phase;
	int (*refuse)(enum exit_code) = action == ACTION_RUN ? report_refusal : report_failure;

	if (action < 0)
		return report_refusal(EXIT_USAGE);
	if (action == ACTION_RUN)
		interrupts_block();
	path = realpath(typed, NULL);
	if (!path) {
		failure_set("cannot read the plan %s: %m", typed);
		return refuse(EXIT_USAGE);
	}
	if (action == ACTION_STATUS)
		return plan_status(path, options);
	if (plan_load(&plan, typed))
		return refuse(EXIT_USAGE);
	if (action == ACTION_RESUME)
		return plan_resume(&plan, path, options);

	first_phase = options->from ? plan_find_phase(&plan, from) : 0;
	if (first_phase < 0)
		return refuse(EXIT_USAGE);
	if (action == ACTION_RUN)
		return verb_plan_run(invocation, &plan, path, (size_t)first_phase);
	if (task_files_check(&files, &plan))
		return report_failure(EXIT_USAGE);
	if (action == ACTION_SHOW)
		return plan_show(&plan, &files, (size_t)first_phase, options);
	if (plan_check_machine(&plan, &files.tasks))
		return report_failure(EXIT_USAGE);
	return plan_approve(&plan, &files, options);
}
