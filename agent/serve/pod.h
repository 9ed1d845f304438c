/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One pod of this node. */
#pragma once

#include "base/duration.h"
#include "observe/target.h"
#include "options/hook.h"

/* A container's cgroup is made, entered and left in several steps, so we wait for the last. */
#define TREE_SETTLE_NS (10 * MS_NS)

struct pod {
	struct node *node;
	struct cgroup group;
	struct pod_name name;
	int watches[2]; /* inotify watches on the pod's directory and on its cgroup.events */
	struct event *check;
	uint64_t check_gap_ns;
	bool is_gone;
	bool is_served;
	bool has_failed; /* its listener could not be opened at the last check */
	bool has_warned;

	__u32 netns; /* 0 if the pod has no process, or is not served */
	/* These two are NULL for a pod in the node's own network. */
	struct redirect *redirect;
	struct http_server *http;

	struct hook *hook; /* NULL unless the pod is draining */
	struct gate_extension *gate_extension;
	struct workload *workload; /* NULL unless the pod is served */
	unsigned int events_posted; /* a bit for each enum pod_event */
	struct ids ports; /* the ports of a hostNetwork pod's listeners, as of `ports_ns` */
	uint64_t ports_ns;
};

struct pods VECTOR(struct pod *);

/* Schedules a check of the pod, because something about it has changed. */
void pod_wake(struct pod *pod);

/* Sets `ports` from a sample that began at or after `since_ns`. If that fails, `ports` is empty. */
void pod_list_ports(struct pod *pod, struct observer *observer, const struct options *options,
		    uint64_t since_ns);
