// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/outline.h"

#include <string.h>

#include "base/duration.h"
#include "base/escape.h"
#include "base/signame.h"

#define NAME_COLUMN_WIDTH 34

/* FOREVER is written as null. */
static void limit_set(struct json_object *object, const char *key, uint64_t ns)
{
	if (ns == FOREVER)
		json_set_text(object, key, NULL);
	else
		json_set_number(object, key, ns / MS_NS);
}

static struct string limit_string(const struct json_object *object, const char *key)
{
	return json_get(object, key) ? duration_string(json_number(object, key) * MS_NS) :
				       string_format("no limit");
}

static void tasks_list(struct json_object *list, const struct plan_tasks *tasks, size_t phase)
{
	vector_each(task, tasks) {
		struct json_object *entry = task->phase == phase ? json_append_object(list) : NULL;

		if (!entry)
			continue;
		json_set_text(entry, "name", task->name);
		json_set_text(entry, "action", task->command.count ? "run" : "signal");
		json_set_text(entry, "what",
			      task->command.count ? task->command.items[0] :
						    signal_name(task->options.signal).text);
	}
}

static void services_list(struct json_object *list, const struct plan *plan, enum goal goal)
{
	vector_each(service, &plan->services) {
		struct json_object *entry;

		if (!goal || (service->step && goal != GOAL_STOPPED))
			return;
		entry = json_append_object(list);
		json_set_text(entry, "name", service->name);
		json_set_number(entry, "step", service->step + 1);
		json_set_text(entry, "action",
			      goal == GOAL_GATED   ? "gate" :
			      goal == GOAL_DRAINED ? "wait" :
						     verb_names[service->options.verb]);
		limit_set(entry, "timeout_ms", service->options.timeout_ns);
		json_set_text(entry, "tls", tls_mode_names[service->options.tls]);
	}
}

struct json_object *outline_new(const struct plan *plan, const struct plan_tasks *more,
				size_t first_phase)
{
	AUTO_FREE uint64_t *ends_ns = must(calloc(plan->phases.count, sizeof(*ends_ns)));
	struct json_object *outline = json_new(), *phases;

	plan_budget(plan, more, first_phase, ends_ns);
	limit_set(outline, "worst_case_ms", ends_ns[plan->phases.count - 1]);
	phases = json_set_list(outline, "phases");
	for (size_t i = 0; i < plan->phases.count; i++) {
		const struct plan_phase *phase = &plan->phases.items[i];
		struct json_object *entry = json_append_object(phases), *tasks;

		json_set_text(entry, "name", phase->name);
		json_set_flag(entry, "enabled", plan_runs_phase(plan, first_phase, i));
		json_set_flag(entry, "recover", phase->recovers);
		limit_set(entry, "timeout_ms", phase->timeout_ns);
		limit_set(entry, "ends_by_ms", ends_ns[i]);
		tasks = json_set_list(entry, "tasks");
		tasks_list(tasks, &plan->tasks, i);
		tasks_list(tasks, more, i);
		services_list(json_set_list(entry, "services"), plan,
			      plan_goal(plan, first_phase, i));
	}
	return outline;
}

/* The default mode goes without saying. */
static struct string tls_string(const struct json_object *service)
{
	const char *mode = json_text(service, "tls");

	return strcmp(mode, tls_mode_names[TLS_READ]) ? string_format(", tls %s", mode) :
							(struct string){};
}

static void phase_print(struct json_object *phase, FILE *page)
{
	struct json_object *each;

	if (!json_flag(phase, "enabled")) {
		page_line(page, "%-*s skipped", NAME_COLUMN_WIDTH, json_text(phase, "name"));
		return;
	}
	page_line(page, "%-*s %s%s%s", NAME_COLUMN_WIDTH, json_text(phase, "name"),
		  json_get(phase, "ends_by_ms") ? "ends by " : "",
		  limit_string(phase, "ends_by_ms").text,
		  json_flag(phase, "recover") ? "" : "; a failure ends the plan");
	json_each(each, json_get(phase, "tasks"))
		page_line(page, "  task %s: %s %s (%s)", json_text(each, "name"),
			  json_text(each, "action"), json_text(each, "what"),
			  limit_string(phase, "timeout_ms").text);
	json_each(each, json_get(phase, "services"))
		page_line(page, "  %s. %s %s (%s%s)", json_text(each, "step"),
			  json_text(each, "action"), json_text(each, "name"),
			  limit_string(each, "timeout_ms").text, tls_string(each).text);
}

void outline_print(struct json_object *outline, FILE *page)
{
	struct json_object *phase;

	json_each(phase, json_get(outline, "phases"))
		phase_print(phase, page);
	page_line(page, "worst case: %s", limit_string(outline, "worst_case_ms").text);
}
