/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Notices that a service has exited, for a caller whose leader may hang. By the time that the
 * caller takes over, a supervisor may have started a successor in the same cgroup.
 */
#pragma once

#include <event2/event.h>

#include "sys/cgroup.h"

/* Zero it before its first use. */
struct exit_watch {
	const struct cgroup *group;
	struct event *changed;
	bool has_seen_exit;
};

/* Does nothing if it has begun already, or if the cgroup cannot be watched. */
void exit_watch_begin(struct exit_watch *watch, struct event_base *loop,
		      const struct cgroup *group);
void exit_watch_end(struct exit_watch *watch);
