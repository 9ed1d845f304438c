/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the parts of a running plan share. Its report is a timeline, kept as JSON. */
#pragma once

#include <event2/event.h>

#include "base/json.h"
#include "join/residents.h"
#include "observe/target.h"
#include "plan/plan.h"

struct plan_run {
	struct event_base *loop;
	struct residents *residents; /* NULL if no service is to be stopped */
	const struct plan *plan;
	const char *path; /* the real path of the plan file */
	const char *reason; /* NULL if no reason was given */
	size_t first_phase;
	struct json_object *inherited; /* NULL, or the report of a caller that has died */
	/* The loop calls this for each line of progress. */
	void (*noted)(void *context, const char *line);
	/* The loop calls this whenever `report` has changed. The last time, it has an outcome. */
	void (*changed)(void *context, struct json_object *report);
	void *context;

	/* The runner sets the rest. */
	const char *phase;
	struct cgroup home; /* where commands get their cgroups; closed if there is none */
	struct ids callers; /* the pids of the callers that have joined */
	struct event *wake;
	struct json_object *report;
	uint64_t began_ns;
};

/* Call this when something has happened that may let the plan go on. */
static inline void run_wake(const struct plan_run *run)
{
	event_active(run->wake, EV_TIMEOUT, 0);
}

/* Returns a report with an empty timeline. */
struct json_object *report_new(const char *path, const char *state);

/* Continues the timeline of `inherited`, and kills the commands that the dead caller left. */
void timeline_inherit(struct plan_run *run);

/* Adds an entry to the timeline, which owns it. */
struct json_object *entry_begin(const struct plan_run *run, const char *kind, const char *name);
/* `detail` may be NULL, or have several lines. */
void entry_end(const struct plan_run *run, struct json_object *entry, const char *outcome,
	       const char *detail);
bool timeline_has(const struct plan_run *run, const char *kind, const char *key, const char *text);
void run_note_timeout(const struct plan_run *run);

/* Formats a report for people. Free the result. */
char *timeline_text(struct json_object *report);
