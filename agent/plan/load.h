/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a plan finds on this machine: its file, its task files, and its targets. */
#pragma once

#include "kernel/cgroup.h"
#include "plan/plan.h"

int plan_load(struct plan *plan, const char *path);

/* What is in `tasks-dir` at one moment. */
struct task_files {
	struct plan_tasks tasks;
	struct VECTOR(struct document *) documents;
	struct VECTOR(char *) names;
	struct VECTOR(char *) refusals; /* why, for each file that gave no tasks */
};

/* Replaces `files`. A directory that does not exist is empty. */
void task_files_read(struct task_files *files, const struct plan *plan);
/* The same, but it fails with the first refusal, and tells of files that it passes over. */
int task_files_check(struct task_files *files, const struct plan *plan);
void task_files_free(struct task_files *files);

/* Opens and guards it. `group` stays closed if it is not running, and need not be. */
int plan_target_open(struct cgroup *group, const struct options *options, bool is_optional);

/* Refuses targets that are too broad, are ambiguous or overlap. One that is missing may yet come.
 */
int plan_check_targets(const struct plan *plan, const struct plan_tasks *more);
