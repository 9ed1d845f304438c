// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The announcing program on one interface. It serves all targets of an observer, and tcx accepts a
 * program only once, so they share the link.
 */
#pragma once

#include "observe/clsact.h"
#include "observe/observer_private.h"

struct tc_link {
	struct found_route route;
	unsigned int users;
	int tcx_fd;
	struct clsact_filter filter; /* used in place of tcx before Linux 6.6 */
};

bool tc_link_is_on(const struct tc_link *link, struct found_route route);

/* Takes a reference. A new link is not attached yet. */
struct tc_link *tc_link_get(struct observer *observer, struct found_route route);

/* Call it inside the route's network namespace. It does nothing if the link is attached. */
int tc_link_attach(struct tc_link *link, struct observer *observer);

/*
 * Drops a reference, and detaches with the last. A tcx link goes a moment later, and meanwhile only
 * completes the edits that were planned already. `netns_fd` is the route's network namespace.
 */
void tc_link_put(struct observer *observer, struct tc_link *link, int netns_fd);
