/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The node agent: it finds the pods of this node, and answers their preStop hooks. */
#pragma once

#include "kernel/observer.h"
#include "serve/site.h"

struct node;

struct node_setup {
	struct event_base *loop;
	struct observer *observer;
	const struct cgroup *top; /* pods are looked for under it */
	const struct options *options;
};

int node_open(struct node **opened, const struct node_setup *setup);
void node_close(struct node **closing);

/* /drain on the agent's own address, for pods that have none of theirs. */
void node_answer(struct node *node, struct call *call);

/* Ends the loop once no hook is waiting. Returns how many are. */
size_t node_retire(struct node *node);
