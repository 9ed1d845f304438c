// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/address.h"
#include "base/auto.h"
#include "kernel/netns.h"
#include "serve/node_private.h"

#define HTTP_FORBIDDEN 403

static void on_addresses_changed(int fd, short what, void *context)
{
	struct node *node = context;

	(void)fd;
	(void)what;
	if (addresses_refresh(&node->addresses))
		log_note("warning: %s", failure_text());
}

int node_open(struct node **opened, const struct node_setup *setup)
{
	const struct options *options = setup->options;
	struct node *node = NEW(struct node);
	int err;

	*node = (struct node){ .setup = *setup, .inotify_fd = -1, .netns = netns_own_inode() };
	err = addresses_open(&node->addresses);
	if (!err) {
		node->addresses_changed =
			must(event_new(setup->loop, node->addresses.changes_fd,
				       EV_READ | EV_PERSIST, on_addresses_changed, node));
		event_add(node->addresses_changed, NULL);
		err = discovery_begin(node);
	}
	if (err) {
		node_close(&node);
		return err;
	}
	if (access(options->pod_logs, R_OK))
		log_note("warning: pods are known only by their UIDs, as %s cannot be read: %m",
			 options->pod_logs);
	log_note("answering preStop hooks under %s, where there %s %s", setup->top->path,
		 node->pods.count == 1 ? "is" : "are", counted(node->pods.count, "pod").text);
	*opened = node;
	return 0;
}

void node_close(struct node **closing)
{
	struct node *node = *closing;

	if (!node)
		return;
	discovery_end(node);
	event_release(&node->addresses_changed);
	addresses_close(&node->addresses);
	free(node);
	*closing = NULL;
}

void node_answer(struct node *node, struct call *call)
{
	struct endpoint peer = call_peer(call);

	if (endpoint_is_loopback(&peer) || addresses_contain(&node->addresses, peer))
		hook_answer(node, NULL, call);
	else
		call_reply_text(call, HTTP_FORBIDDEN, "/drain is for this node's own addresses");
}

size_t node_retire(struct node *node)
{
	/* Long enough for the last reply to be written. */
	static const struct timeval soon = { .tv_usec = 10000 };

	node->is_retiring = true;
	if (!node->hooks)
		event_base_loopexit(node->setup.loop, &soon);
	return node->hooks;
}
