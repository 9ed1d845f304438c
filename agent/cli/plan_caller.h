/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One caller of `plan run`. It leads the run if it gets the plan's lock, and otherwise joins it. */
#pragma once

#include "cli/verbs.h"
#include "plan/runner.h"

struct plan_caller {
	const struct options *options;
	struct plan_run run;
	struct residents residents;
	int exit_code;
	bool is_under_way;
	pid_t standin; /* 0, or our process that stays inside one of the services */

	struct runner *runner; /* NULL unless this caller leads */
	struct VECTOR(struct wire *) joiners;
};

/* Checks the plan and loads what it needs, but touches no service. Returns 0 or the exit code. */
int caller_prepare(struct plan_caller *caller);

/* Runs the plan to its end, releases the lock, and sets `exit_code`. */
void caller_lead(struct plan_caller *caller, int *lock_fd);

/* With --on-signal, another SIGTERM only asks for what is happening already. */
static inline bool caller_ignores(const struct plan_caller *caller, int signal)
{
	return caller->options->on_signal && signal == SIGTERM;
}
