/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Opens, reads and changes cgroup v2 directories. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

/* An open cgroup v2 directory. A zeroed one is closed. */
struct cgroup {
	int dir_fd;
	uint64_t id;
	char *path; /* the directory's path in the file system */
	char *name; /* the path from the cgroup root, such as "/shop/web" */
};

/* `typed` is a file path, or a name from the cgroup root with or without its slash. */
int cgroup_open(struct cgroup *group, const char *typed);
int cgroup_open_path(struct cgroup *group, const char *path);
int cgroup_open_by_pid(struct cgroup *group, pid_t pid);
int cgroup_copy(struct cgroup *copy, const struct cgroup *group);
void cgroup_close(struct cgroup *group);

/* Opens the directory of any cgroup, through the mount that `neighbour` is on. */
int cgroup_fd_by_id(const struct cgroup *neighbour, uint64_t id);

/* Whether the cgroup is the machine's root. The root of a cgroup namespace does not count. */
bool cgroup_fd_is_root(int dir_fd);

/* Whether a process is in or below the cgroup. A removed cgroup has none. */
bool cgroup_fd_is_populated(int dir_fd);

/* Returns a descriptor that wakes an edge-triggered poll when the cgroup fills or empties. */
int cgroup_open_events(const struct cgroup *group);

/* Adds the processes in and below the cgroup. One outside our PID namespace is listed as 0. */
int cgroup_list_pids(const struct cgroup *group, struct ids *pids);

/* Adds the cgroup's id, and then those of its ancestors, as far up as its mount goes. */
void cgroup_list_lineage(const struct cgroup *group, struct ids *ids);
bool cgroup_is_within(const struct cgroup *group, uint64_t ancestor_id);

int cgroup_kill(const struct cgroup *group);

int cgroup_create_child(struct cgroup *child, const struct cgroup *parent);
int cgroup_enter(const struct cgroup *group);
int cgroup_adopt(const struct cgroup *group, pid_t pid);
/* If we are in the cgroup, moves us to the nearest ancestor that allows it, and returns true. */
bool cgroup_step_out(const struct cgroup *group);
bool cgroup_has_process(const struct cgroup *group, pid_t pid);
/* Moves the cgroup's processes to its parent, and removes it. */
void cgroup_dissolve(const struct cgroup *group);
/* Removes the cgroup, and the empty cgroups below it. */
void cgroup_remove(const struct cgroup *group);
