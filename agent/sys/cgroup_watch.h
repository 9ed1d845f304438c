/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Hears of changes in the cgroup tree through inotify, so that a quiet tree costs nothing. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

/* Stands for every watch, after the kernel has dropped some changes. */
#define WATCH_ANY (-1)

struct cgroup_watch;

typedef void cgroup_change_handler(void *context, int watch);

int cgroup_watch_open(struct cgroup_watch **opened, struct event_base *loop,
		      cgroup_change_handler *handler, void *context);
void cgroup_watch_close(struct cgroup_watch **closing);

/*
 * These return the number that the handler will get, or a negative errno. Watch a cgroup before
 * reading it, or a change may fall between the two. A NULL `watcher` watches nothing.
 */

/* For a cgroup that is made or removed directly below this one. */
int cgroup_watch_children(struct cgroup_watch *watcher, const char *path);
/* For the cgroup's first process and its last, counting those below it. */
int cgroup_watch_population(struct cgroup_watch *watcher, const char *path);
/* For a process that is moved into this very cgroup. */
int cgroup_watch_arrivals(struct cgroup_watch *watcher, const char *path);

/*
 * Ends each watch that has not been asked for since the last sweep, as the kernel keeps those of a
 * removed cgroup. Returns false if one that was asked for was refused.
 */
bool cgroup_watch_sweep(struct cgroup_watch *watcher);
