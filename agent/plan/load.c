// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/load.h"

#include <string.h>

#include "base/auto.h"
#include "kernel/systemd.h"
#include "kernel/target.h"
#include "kernel/trusted.h"

static int document_load(struct document **loaded, const char *path)
{
	AUTO_FREE char *bytes = NULL;
	size_t length = 0;
	int err = trusted_read(path, DOCUMENT_BYTES_MAX + 1, &bytes, &length);

	return err ?: document_parse(loaded, path, bytes, length);
}

int plan_load(struct plan *plan, const char *path)
{
	return document_load(&plan->document, path) ?: plan_parse(plan);
}

static int is_visible(const struct dirent *entry)
{
	return *entry->d_name != '.';
}

static bool is_task_file(const char *name)
{
	const char *suffix = strrchr(name, '.') ?: "";

	return !strcasecmp(suffix, ".yaml") || !strcasecmp(suffix, ".yml") ||
	       !strcasecmp(suffix, ".json");
}

static void task_file_read(struct task_files *files, const struct plan *plan, const char *path)
{
	const char *name = basename(path);
	char *stem = must(strndup(name, strrchr(name, '.') - name));
	struct document *document = NULL;
	size_t before = files->tasks.count;
	int err = document_load(&document, path);

	vector_append(&files->documents, document);
	vector_append(&files->names, stem);
	err = err ?: tasks_parse(&files->tasks, plan, document_root(document), stem);
	if (err)
		tasks_truncate(&files->tasks, before);
	/* One that has just been removed is cancelled. */
	if (err && err != -ENOENT)
		vector_append(&files->refusals, must(strdup(failure_text())));
}

static void task_files_scan(struct task_files *files, const struct plan *plan, bool warns)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count, err;

	task_files_free(files);
	err = plan->tasks_dir ? trusted_check_directory(plan->tasks_dir) : -ENOENT;
	count = err ? 0 : scandir(plan->tasks_dir, &entries, is_visible, alphasort);
	if (count < 0)
		err = fail(-errno, "cannot read %s: %m", plan->tasks_dir);
	if (err && err != -ENOENT)
		vector_append(&files->refusals, must(strdup(failure_text())));
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = path_join(plan->tasks_dir, entries[i]->d_name);

		if (is_task_file(entries[i]->d_name))
			task_file_read(files, plan, path);
		else if (warns && access(path, X_OK))
			log_note("warning: %s is no task, as it does not end in .yaml", path);
		free(entries[i]);
	}
}

void task_files_read(struct task_files *files, const struct plan *plan)
{
	task_files_scan(files, plan, false);
}

int task_files_check(struct task_files *files, const struct plan *plan)
{
	task_files_scan(files, plan, true);
	return files->refusals.count ? fail(-EINVAL, "%s", files->refusals.items[0]) : 0;
}

void task_files_free(struct task_files *files)
{
	tasks_truncate(&files->tasks, 0);
	vector_each(document, &files->documents)
		document_free(document);
	vector_each(name, &files->names)
		free(*name);
	vector_each(refusal, &files->refusals)
		free(*refusal);
	vector_free(&files->tasks);
	vector_free(&files->documents);
	vector_free(&files->names);
	vector_free(&files->refusals);
}

static bool means_missing(int error)
{
	return error == -ENOENT || error == -ESRCH;
}

int plan_target_open(struct cgroup *group, const struct options *options, bool is_optional)
{
	int err = target_resolve(group, options);
	struct phrase cause = phrase("%s", failure_text());

	if (!means_missing(err))
		return err ?: target_guard(group, options);
	/* Any other may be a misspelling, and its service still running. */
	if (is_optional || (options->unit && !options->under && systemd_knows(options->unit)))
		return 0;
	return fail(err, "%s. If it may be missing, write `optional: true`.", cause.text);
}

static int target_try(struct cgroup *group, const struct options *options, bool is_optional,
		      struct value at)
{
	int err = plan_target_open(group, options, is_optional);

	if (!means_missing(err))
		return err ? value_refuse(at, "%s", failure_text()) : 0;
	log_note("warning: %s:%zu: %s", at.document->path, value_line(at), failure_text());
	return 0;
}

static int tasks_check_targets(const struct plan_tasks *tasks)
{
	vector_each(task, tasks) {
		AUTO(cgroup_close) struct cgroup group = {};

		if (!task->command.count &&
		    target_try(&group, &task->options, task->is_optional, task->at))
			return -EINVAL;
	}
	return 0;
}

int plan_check_targets(const struct plan *plan, const struct plan_tasks *more)
{
	const struct plan_service *services = plan->services.items;
	struct cgroup groups[SERVICES_MAX] = {};
	int err = tasks_check_targets(&plan->tasks) ?: tasks_check_targets(more);

	for (size_t i = 0; i < plan->services.count && !err; i++) {
		err = target_try(&groups[i], &services[i].options, services[i].is_optional,
				 services[i].at);
		for (size_t j = 0; j < i && groups[i].name && !err; j++)
			if (groups[j].name && paths_overlap(groups[i].name, groups[j].name))
				err = value_refuse(
					services[i].at,
					"duplicate target: '%s' is %s, which overlaps %s of '%s'",
					services[i].name, groups[i].name, groups[j].name,
					services[j].name);
	}
	for (size_t i = 0; i < plan->services.count; i++)
		cgroup_close(&groups[i]);
	return err;
}
