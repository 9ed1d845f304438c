/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A command, or a signal and the wait for an exit, that is killed at its deadline. */
#pragma once

#include "plan/stage.h"

struct task;

struct errand {
	const char *kind; /* for the timeline */
	const char *name;
	const char *const *argv;
	const char *directory;
	uint64_t deadline_ns;
	const char *cgroup; /* NULL, or the service that it is for */
	bool is_forced;
};

/* Both stir the stage when the task is over. */
struct task *task_start(const struct stage *stage, const struct plan_task *planned,
			uint64_t deadline_ns);
struct task *task_start_errand(const struct stage *stage, const struct errand *errand);
void task_free(struct task **freed);

/* A command is killed. A target that has been signalled is left to exit. */
void task_cancel(struct task *task);

bool task_is_over(const struct task *task);
/* From the moment that it is known, which may be before it is over. */
bool task_has_failed(const struct task *task);
