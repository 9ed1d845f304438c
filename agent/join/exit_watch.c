// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/exit_watch.h"

#include "sys/cgroup_events.h"

static void on_changed(int fd, short what, void *context)
{
	struct exit_watch *watch = context;

	(void)fd;
	(void)what;
	watch->has_seen_exit |= !cgroup_fd_is_populated(watch->group->dir_fd);
}

void exit_watch_begin(struct exit_watch *watch, struct event_base *loop, const struct cgroup *group)
{
	if (watch->changed)
		return;
	watch->group = group;
	cgroup_events_subscribe(&watch->changed, loop, group, on_changed, watch);
}

void exit_watch_end(struct exit_watch *watch)
{
	cgroup_events_unsubscribe(&watch->changed);
}
