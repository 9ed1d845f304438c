/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the connections that the node makes to a pod's HOOK_PORT, unless the pod listens there. */
#pragma once

#include "kernel/addresses.h"
#include "kernel/cgroup.h"

struct steer_bpf;

/* Returns the listener that they come to, which is what keeps the namespace alive. */
int steer_open(struct steer_bpf **opened, const struct cgroup *pod, int netns_fd,
	       const struct addresses *node);
void steer_close(struct steer_bpf **steer);
