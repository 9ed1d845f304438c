/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the cgroups that are one service each. None of them contains another. */
#pragma once

#include "sys/cgroup_find.h"
#include "sys/cgroup_watch.h"

/* `watcher`, unless it is NULL, is given all that could change the answer. */
void services_find(const struct cgroup *top, bool only_pods, struct cgroup_watch *watcher,
		   void (*take)(void *context, const struct cgroup_entry *entry), void *context);

/* Watches for a service that is known by its path to come or go. Its parents may do so too. */
void service_watch(const char *path, const char *name, struct cgroup_watch *watcher);
