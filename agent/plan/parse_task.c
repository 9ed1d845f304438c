// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/auto.h"
#include "plan/plan.h"

static int signal_parse_keys(struct plan_task *task, const struct fields *fields)
{
	int err = field_flag(fields_find(fields, "optional"), &task->is_optional);

	vector_each(field, fields)
		if (!err && option_find(field->key) >= 0)
			err = option_parse(&task->options, field);
	return err ?: options_check_one_target(&task->options, task->at, "a task that signals");
}

static int command_parse_keys(struct plan_task *task, const struct fields *fields)
{
	const struct field *run = fields_find(fields, "run");
	int err = field_command(run, &task->command);

	vector_each(field, fields)
		if (option_find(field->key) >= 0 || !strcmp(field->key, "optional"))
			return value_refuse(field->at,
					    "%s is for a task that signals, not for `run`",
					    field->key);
	return err || task->command.count ?
		       err :
		       value_refuse(
			       run->at,
			       "run has no command: write it as `run: [PROGRAM, ARGUMENT, ...]`");
}

static int task_parse(struct plan_task *task, const struct plan *plan)
{
	static const char *const keys[] = { "name",   "phase", "run",	"signal",    "signal-to",
					    "cgroup", "pid",   "unit",	"container", "pod",
					    "self",   "under", "broad", "optional",  NULL };
	AUTO(fields_free) struct fields fields = {};
	const char *phase = NULL;
	int index, err = fields_add(&fields, task->at, "a task");

	err = err ?: fields_check_known(&fields, "a task", keys);
	err = err ?: field_name(fields_find(&fields, "name"), &task->name);
	err = err ?: field_text(fields_find(&fields, "phase"), &phase);
	if (err)
		return err;
	if (!task->name || !phase)
		return value_refuse(task->at, "a task needs a %s", phase ? "name" : "phase");
	index = plan_find_phase(plan, phase);
	if (index < 0)
		return value_refuse(fields_find(&fields, "phase")->at, "%s", failure_text());
	task->phase = (size_t)index;
	if (fields_find(&fields, "run"))
		return command_parse_keys(task, &fields);
	if (fields_find(&fields, "signal"))
		return signal_parse_keys(task, &fields);
	return value_refuse(task->at, "a task needs `run`, or `signal` and a target");
}

static int task_check_unique(const struct plan_task *task, const struct plan_tasks *others)
{
	vector_each(other, others)
		if (other != task && !strcmp(other->name, task->name))
			return value_refuse(
				task->at, "duplicate task '%s': it is at %s:%zu already",
				task->name, other->at.document->path, value_line(other->at));
	return 0;
}

int tasks_parse(struct plan_tasks *tasks, const struct plan *plan, struct value list,
		const char *name)
{
	AUTO(values_free) struct values items = {};

	value_items(list, &items);
	vector_each(item, &items) {
		struct plan_task *task;
		int err;

		if (tasks->count == TASKS_MAX)
			return value_refuse(*item, "too many tasks: the limit is %d", TASKS_MAX);
		vector_append(tasks, ((struct plan_task){ .name = items.count == 1 ? name : NULL,
							  .at = *item }));
		task = &tasks->items[tasks->count - 1];
		err = task_parse(task, plan) ?: task_check_unique(task, tasks);
		err = err ?: task_check_unique(task, &plan->tasks);
		if (err)
			return err;
	}
	return 0;
}

void tasks_truncate(struct plan_tasks *tasks, size_t count)
{
	for (; tasks->count > count; tasks->count--)
		vector_free(&tasks->items[tasks->count - 1].command);
}
