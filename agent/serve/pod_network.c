// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Keeps a listener in a pod's network namespace for as long as the pod has processes there. */
#include "base/auto.h"
#include "serve/node_private.h"
#include "sys/netns.h"
#include "sys/pod.h"

/* No event says that a runtime has moved a process into the pod's network, so we poll. */
#define CHECK_GAP_MAX_NS (60 * SECOND_NS)

static void on_call(void *context, struct http_call *call)
{
	struct pod *pod = context;

	dispatch_call(pod->node, pod, call);
}

void pod_leave_network(struct pod *pod)
{
	redirect_close(&pod->redirect);
	http_server_free(&pod->http);
	pod->netns = 0;
}

static int pod_join_network(struct pod *pod)
{
	AUTO_CLOSE int netns_fd = pod->is_served ? pod_open_netns(&pod->group) : -ESRCH;
	__u32 netns = netns_inode(netns_fd);
	struct node *node = pod->node;
	int listener;

	if (netns != pod->netns)
		pod_leave_network(pod);
	if (netns && netns != node->netns && !pod->http && !node->is_leaving) {
		listener = redirect_open(&pod->redirect, &pod->group, netns_fd, &node->callers);
		if (listener < 0)
			return listener;
		pod->http = http_server_new(node->setup.loop, listener, on_call, pod);
	}
	pod->netns = netns;
	return netns_fd < 0 && netns_fd != -ESRCH ? netns_fd : 0;
}

void pod_check(struct pod *pod)
{
	const struct options *options = pod->node->setup.options;

	if (!*pod->name.name.text)
		pod_read_name(&pod->name, options->pod_logs);
	pod->is_served =
		pod_is_chosen(&pod->name, options) && !cgroup_has_process(&pod->group, getpid());
	workload_leave(&pod->workload, clock_now_ns());
	if (pod->is_served)
		pod->workload = workloads_enter(&pod->node->setup.totals->workloads, &pod->name,
						clock_now_ns());
	pod->has_failed = pod_join_network(pod) != 0;
	if (pod->has_failed && !pod->has_warned) {
		pod->has_warned = true;
		log_note("warning: the hook of pod %s will fail, so it would stop without a drain: "
			 "%s",
			 pod_string(&pod->name).text, failure_text());
	}
	pod->check_gap_ns *= 2;
	if (!pod->http && pod->check_gap_ns <= CHECK_GAP_MAX_NS)
		timer_set(pod->check, clock_now_ns() + pod->check_gap_ns);
}
