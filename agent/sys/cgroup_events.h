/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Wakes an event loop when a cgroup fills or empties. */
#pragma once

#include <event2/event.h>

#include "sys/cgroup.h"

int cgroup_events_subscribe(struct event **made, struct event_base *loop,
			    const struct cgroup *group, event_callback_fn handler, void *context);

/* Does nothing if there is no subscription. */
void cgroup_events_unsubscribe(struct event **event);
