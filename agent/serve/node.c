// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/auto.h"
#include "options/rules.h"
#include "serve/node_private.h"
#include "sys/netns.h"

/* This is long enough for the last reply to be written. */
#define RETIREMENT_GAP_NS (20 * MS_NS)

static void on_addresses_changed(int fd, short what, void *context)
{
	struct node *node = context;

	(void)fd;
	(void)what;
	if (node_addresses_refresh(&node->callers.node))
		log_note("warning: %s", failure_text());
}

static size_t node_count_waiting(const struct node *node)
{
	return node->hooks + node->delays.count + batch_count(node->admissions);
}

static bool node_is_busy(const struct node *node)
{
	if (node_count_waiting(node) || node->gate_extensions || api_client_pending(node->api))
		return true;
	if (node->is_leaving)
		vector_each(pod, &node->pods)
			if (http_server_count_unread((*pod)->http))
				return true;
	return false;
}

static void node_stop_redirecting(struct node *node)
{
	node->is_leaving = true;
	vector_each(pod, &node->pods)
		redirect_close(&(*pod)->redirect);
}

static void on_post_failed(void *context, const char *cause)
{
	struct node *node = context;

	hook_errors_add(&node->errors, NULL, HOOK_ERROR_EVENT, "gets no Event", cause);
}

/* A call that was redirected to us at the last moment is still answered, one gap later. */
static void on_retirement(int fd, short what, void *context)
{
	static const struct timeval gap = { .tv_usec = RETIREMENT_GAP_NS / 1000 };
	struct node *node = context;

	(void)fd;
	(void)what;
	if (node->is_leaving && !node_is_busy(node)) {
		event_base_loopexit(node->setup.loop, &gap);
		return;
	}
	if (!node_is_busy(node))
		node_stop_redirecting(node);
	event_add(node->retirement, &gap);
}

int node_open(struct node **opened, const struct node_setup *setup)
{
	const struct options *options = setup->options;
	struct node *node = NEW(struct node);
	int err;

	*node = (struct node){ .setup = *setup, .netns = netns_own_inode() };
	node->delays = (struct delays){ .loop = setup->loop, .agent = options };
	node->errors.totals = setup->totals;
	node->admissions = batch_new(setup->loop, dispatch_batch, node);
	node->retirement = must(evtimer_new(setup->loop, on_retirement, node));
	err = node_addresses_open(&node->callers.node);
	err = err ?: rules_build_callers(&node->callers.outsiders, options);
	err = err ?: refusals_open(&node->callers.refusals, setup->loop, callers_on_refusal, node);
	if (!err && options->pod_events)
		err = api_client_open(&node->api, setup->loop, options->pod_events, on_post_failed,
				      node);
	if (!err) {
		node->addresses_changed =
			must(event_new(setup->loop, node->callers.node.changes_fd,
				       EV_READ | EV_PERSIST, on_addresses_changed, node));
		event_add(node->addresses_changed, NULL);
		err = discovery_begin(node);
	}
	if (err) {
		node_close(&node);
		return err;
	}
	*opened = node;
	return 0;
}

bool node_fails_every_pod(const struct node *node)
{
	bool has_failed = false;

	vector_each(pod, &node->pods) {
		if ((*pod)->http)
			return false;
		has_failed |= (*pod)->has_failed;
	}
	return has_failed;
}

void node_report_ready(const struct node *node)
{
	const struct options *options = node->setup.options;

	if (access(options->pod_logs, R_OK))
		log_note("warning: pods are known only by their UIDs, as %s cannot be read: %m. "
			 "Options that name a namespace match no pod: see --pod-logs.",
			 options->pod_logs);
	if (node_fails_every_pod(node))
		log_note("warning: this agent is not ready until it can answer some pod's hook. "
			 "The warnings above say why it cannot.");
	log_note("answering preStop hooks under %s, where there %s %s", node->setup.top->path,
		 node->pods.count == 1 ? "is" : "are", counted(node->pods.count, "pod").text);
}

void node_close(struct node **closing)
{
	struct node *node = *closing;

	if (!node)
		return;
	discovery_end(node);
	batch_free(&node->admissions);
	api_client_close(&node->api);
	refusals_close(&node->callers.refusals);
	event_release(&node->retirement);
	event_release(&node->addresses_changed);
	node_addresses_close(&node->callers.node);
	free(node);
	*closing = NULL;
}

void node_answer(struct node *node, struct http_call *call)
{
	dispatch_call(node, NULL, call);
}

size_t node_retire(struct node *node)
{
	timer_set(node->retirement, 0);
	return node_count_waiting(node);
}
