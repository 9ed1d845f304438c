// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/load.h"

#include <string.h>

#include "base/auto.h"
#include "profile/named.h"
#include "sys/trusted.h"

#define TASK_FILES_MIB_MAX 4

static int document_load(struct document **loaded, const char *path)
{
	AUTO_FREE char *bytes = NULL;
	size_t length = 0;
	int err = trusted_read(path, DOCUMENT_BYTES_MAX + 1, &bytes, &length);

	return err ?: document_parse(loaded, path, bytes, length);
}

static int profiles_read(struct plan *plan)
{
	vector_each(service, &plan->services)
		if (profile_option_read(&service->options, &service->profile))
			return value_refuse(service->profile_at, "%s", failure_text());
	return 0;
}

int plan_load(struct plan *plan, const char *path)
{
	return document_load(&plan->document, path) ?: plan_parse(plan) ?: profiles_read(plan);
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

static int task_files_check_size(const struct task_files *files, const char *path)
{
	size_t bytes = 0;

	vector_each(document, &files->documents)
		bytes += (*document)->length;
	if (bytes > (size_t)TASK_FILES_MIB_MAX << 20)
		return fail(-EFBIG, "%s is not read: the limit is %d MiB of task files", path,
			    TASK_FILES_MIB_MAX);
	return 0;
}

static void task_file_read(struct task_files *files, const struct plan *plan, const char *path)
{
	const char *name = basename(path);
	char *stem = must(strndup(name, strrchr(name, '.') - name));
	struct document *document = NULL;
	size_t before = files->tasks.count;
	int err = task_files_check_size(files, path) ?: document_load(&document, path);

	if (document) {
		document->manual = plan->document->manual;
		vector_append(&files->documents, document);
	}
	vector_append(&files->names, stem);
	err = err ?: tasks_parse(&files->tasks, plan, document_root(document), stem);
	if (err)
		tasks_truncate(&files->tasks, before);
	/* A file that has just been removed is a cancelled task, and no error. */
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
			log_note("warning: %s is no task, as it does not end in .yaml: it will not "
				 "run",
				 path);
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
