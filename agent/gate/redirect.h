/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Redirects the calls to a pod's HOOK_PORT to us, unless the pod listens there. */
#pragma once

#include "abi/rules.h"
#include "gate/node_addresses.h"
#include "gate/refusals.h"
#include "sys/cgroup.h"

struct redirect;

/* Who may call a hook, and who is told of the others. All pods share it. */
struct hook_callers {
	struct node_addresses node;
	struct rules outsiders; /* its `peers` are those of --hook-from */
	struct refusals *refusals;
};

/* Returns the listener that gets the connections. It keeps the network namespace alive. */
int redirect_open(struct redirect **opened, const struct cgroup *pod, int netns_fd,
		  const struct hook_callers *callers);
void redirect_close(struct redirect **closing);
