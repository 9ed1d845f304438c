/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The state of the node agent, and the parts that act on it. Each calls only those listed later. */
#pragma once

#include "base/json.h"
#include "base/timer.h"
#include "gate/redirect.h"
#include "serve/api_client.h"
#include "serve/batch.h"
#include "serve/delay.h"
#include "serve/hook_errors.h"
#include "serve/node.h"
#include "serve/pod.h"
#include "serve/query.h"
#include "sys/cgroup_watch.h"

struct node {
	struct node_setup setup;
	__u32 netns;
	struct hook_callers callers;
	struct event *addresses_changed;

	struct pods pods;
	struct cgroup_watch *watcher;
	struct event *rescan;

	struct batch *admissions;
	size_t hooks; /* the number of hooks that are draining */
	size_t gate_extensions;
	struct api_client *api; /* NULL without --pod-events */
	struct delays delays;
	struct hook_errors errors;
	struct event *retirement;
	bool is_leaving; /* no call is redirected to this agent any more */
};

/* discovery.c keeps `pods` in step with the cgroup tree. */
int discovery_begin(struct node *node);
void discovery_end(struct node *node);

/* pod_network.c decides whether the pod is served, and opens or closes its listener to match. */
void pod_check(struct pod *pod);
void pod_leave_network(struct pod *pod);

/* dispatch.c. `pod` is the one whose address was called, or NULL for the agent's own address. */
void dispatch_call(struct node *node, struct pod *pod, struct http_call *call);
batch_handler dispatch_batch;

/* hook.c. Joining starts the pod's drain, unless there is one already. */
void hook_join(struct pod *pod, struct http_call *call);
bool hook_is_running(const struct hook *hook);
void hook_free(struct hook **freed);

/* publish.c */
void publish_record(struct pod *pod, struct json_object *record);

/* callers.c */
enum caller { CALLER_NODE, CALLER_OUTSIDER, CALLER_FORBIDDEN };

enum caller caller_of(const struct node *node, const struct http_call *call);
/* `pod` is NULL until it is known. */
void caller_parse_query(struct query *query, const struct node *node, const struct pod *pod,
			const struct http_call *call);
/*
 * If a process of the pod has relayed the call, ignores its two connections, sets `kubelet` and
 * returns true. It does nothing if `kubelet` is from an earlier search, and still fits.
 */
bool caller_ignore_relay(struct hook_terms *terms, const struct pod *pod,
			 const struct http_call *call, struct endpoint *kubelet);
refusal_handler callers_on_refusal;
