// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/cgroup_events.h"

#include "base/auto.h"
#include "base/memory.h"
#include "base/timer.h"

int cgroup_events_subscribe(struct event **made, struct event_base *loop,
			    const struct cgroup *group, event_callback_fn handler, void *context)
{
	int fd = cgroup_open_events(group);

	if (fd < 0)
		return fd;
	/* The file is always readable, and each change to it is a new edge. */
	*made = must(event_new(loop, fd, EV_READ | EV_ET | EV_PERSIST, handler, context));
	event_add(*made, NULL);
	return 0;
}

void cgroup_events_unsubscribe(struct event **event)
{
	int fd = *event ? event_get_fd(*event) : -1;

	event_release(event);
	fd_close(&fd);
}
