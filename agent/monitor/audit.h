/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* `serve --audit`: prints a line for each exit of a watched service, with what it left unanswered.
 */
#pragma once

#include <event2/event.h>

#include "observe/target.h"
#include "policy/workloads.h"

struct audit;

int audit_open(struct audit **opened, struct event_base *loop, struct observer *observer);
/* Prints the lines that are still due. */
void audit_close(struct audit **closing);

/* The remaining functions take NULL for no audit. */

/* Call it for a tracked target, and again whenever its pod's name may have been found. */
void audit_watch(struct audit *audit, struct target *target, const struct pod_name *pod);
/* Call it before closing the target. If its line is still due, the audit keeps it open till then.
 */
void audit_release(struct audit *audit, struct target *target);

/* Returns how many of a drain's losses no exit has reported. */
uint64_t audit_note_drain(struct audit *audit, const char *cgroup, uint64_t elapsed_ns,
			  uint64_t lost);

const struct exit_totals *audit_totals(const struct audit *audit);
