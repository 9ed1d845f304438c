/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the parts of the node agent. */
#pragma once

#include <event2/http.h>

#include "base/timer.h"
#include "kernel/steer.h"
#include "policy/hook.h"
#include "serve/node.h"

struct hook;

struct pod {
	struct node *node;
	struct cgroup group;
	struct pod_name name;
	int watches[2]; /* inotify's, on its directory and on its cgroup.events */
	struct event *check;
	uint64_t check_gap_ns;
	bool is_gone;
	bool is_served;
	bool has_complained;

	__u32 netns; /* 0: it has no process, or is not served */
	struct steer_bpf *steer; /* this and the site are NULL in the node's own network */
	struct site *site;
	struct hook *hook; /* while it drains */
};

struct node {
	struct node_setup setup;
	struct addresses addresses;
	struct event *addresses_changed;
	int inotify_fd;
	struct event *tree_changed;
	struct event *rescan;
	struct VECTOR(struct pod *) pods;
	__u32 netns;
	size_t hooks;
	bool is_retiring;
};

/* A container's cgroup is made, entered and left in several steps. */
#define TREE_SETTLE_NS (10 * MS_NS)

/* discovery.c: keeps `pods` as the cgroup tree is. */
int discovery_begin(struct node *node);
void discovery_end(struct node *node);
void discovery_forget(struct pod *pod);

/* pod.c */
void pod_init(struct pod *pod);
void pod_release(struct pod *pod);
/* Something about it has changed. */
void pod_stir(struct pod *pod);

/* hook.c. With no `pod`, the query names it. */
void hook_answer(struct node *node, struct pod *pod, struct call *call);
void hook_free(struct hook **freed);

/* selection.c: the one served pod that pod=PATTERN or port=NUMBER means. */
bool selection_has_key(const char *key);
int selection_find(struct node *node, const char *key, const char *value, struct pod **found);
