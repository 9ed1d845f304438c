// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/exit_watch.h"

#include "base/auto.h"
#include "base/memory.h"
#include "base/timer.h"

static void on_changed(int fd, short what, void *context)
{
	struct exit_watch *watch = context;

	(void)fd;
	(void)what;
	watch->has_seen_exit |= !cgroup_fd_is_populated(watch->group->dir_fd);
}

void exit_watch_begin(struct exit_watch *watch, struct event_base *loop, const struct cgroup *group)
{
	int fd = watch->changed ? -1 : cgroup_open_events(group);

	if (fd < 0)
		return;
	watch->group = group;
	/* The file is always readable, and each change to it is a new edge. */
	watch->changed = must(event_new(loop, fd, EV_READ | EV_ET | EV_PERSIST, on_changed, watch));
	event_add(watch->changed, NULL);
}

void exit_watch_end(struct exit_watch *watch)
{
	int fd = watch->changed ? event_get_fd(watch->changed) : -1;

	event_release(&watch->changed);
	fd_close(&fd);
}
