/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The exits of one audited service. An exit is reported a little after its cgroup has emptied, as
 * requests may still be on their way. Containers of a pod that exit within that time share a
 * report.
 */
#pragma once

#include "base/duration.h"
#include "observe/auditor.h"
#include "policy/exit_history.h"

#define LINGER_MIN_NS (100 * MS_NS)

struct exits {
	struct auditor *auditor;
	uint64_t target_id;
	void (*publish)(void *context, struct exit_report *report);
	void *context;

	struct VECTOR(struct part *) parts;
	uint64_t due_ns; /* when exits_report() is due; 0 if nothing has exited */
	bool has_reported_container; /* since the pod was last empty */
};

/* An exit that the event cannot be reported with is published first. */
void exits_add(struct exits *exits, const struct audit_event *event);

/* Publishes what has exited. `incomplete` is NULL, or why losses may have been missed. */
void exits_report(struct exits *exits, const char *incomplete);

void exits_free(struct exits *exits);
