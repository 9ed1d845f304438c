/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reports for people. Each returns a string that is safe for a terminal. Free it. */
#pragma once

#include "policy/outcome.h"

/* Returns one line with no newline, for any event but EVENT_ENDED. */
char *plain_event(enum drain_event event, const struct drain_report *report);

/* Returns only the lines that list what is in flight, and what is unverified. */
char *plain_work(const struct snapshot *seen);

char *plain_ending(const struct drain_report *report);
char *plain_status(const char *cgroup, const struct service_status *status,
		   const struct snapshot *seen);
