// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The daemon. */
#include <event2/http.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/timer.h"
#include "cli/verbs.h"
#include "kernel/rights.h"
#include "kernel/statedir.h"
#include "serve/node.h"

struct server {
	struct event_base *loop;
	struct observer *observer;
	struct cgroup top;
	struct node *node;
	struct site *site;
	bool is_stopping;
};

static void server_free(struct server *server)
{
	node_close(&server->node);
	site_free(&server->site);
	observer_close(&server->observer);
	cgroup_close(&server->top);
	loop_release(&server->loop);
}

static void on_call(void *context, struct call *call)
{
	struct server *server = context;

	if (!strcmp(call_path(call), "/healthz"))
		call_reply_text(call, HTTP_OK, "ok");
	else if (!strcmp(call_path(call), "/drain"))
		node_answer(server->node, call);
	else
		call_reply_text(call, HTTP_NOTFOUND, "there are /healthz and /drain");
}

static int server_listen(struct server *server, const struct options *options)
{
	const struct sockaddr *address = (const void *)&options->listen;
	AUTO_CLOSE int fd =
		socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && !evutil_make_listen_socket_reuseable(fd) &&
	    !bind(fd, address, sizeof(options->listen)) && !listen(fd, SOMAXCONN)) {
		server->site = site_new(server->loop, fd_take(&fd), on_call, server);
		return 0;
	}
	if (options->given[OPTION_LISTEN])
		return fail(-errno, "cannot listen on %s: %m", options->given[OPTION_LISTEN]);
	/* Most pods do not need it. */
	log_note("warning: cannot listen on %s: %m. The hooks of hostNetwork pods will fail: see "
		 "--listen.",
		 LISTEN_DEFAULT);
	return 0;
}

static void on_interrupt(void *context)
{
	struct server *server = context;
	size_t hooks = server->is_stopping ? 0 : node_retire(server->node);

	if (server->is_stopping)
		event_base_loopbreak(server->loop);
	else if (hooks)
		log_note("exiting after %s; another signal ends that", counted(hooks, "hook").text);
	server->is_stopping = true;
}

/* A pod takes a dozen descriptors, and as many again to drain. */
static void descriptors_raise_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int verb_serve(struct invocation *call)
{
	const struct options *options = &call->options;
	AUTO(server_free) struct server server = {};

	interrupts_block();
	descriptors_raise_limit();
	server.loop = loop_new();
	if (rights_check_capabilities(VERB_SERVE) || statedir_prepare() ||
	    target_open_top(&server.top, options) ||
	    observer_open(&server.observer, OBSERVER_FOLLOWS) || server_listen(&server, options) ||
	    node_open(&server.node,
		      &(struct node_setup){ server.loop, server.observer, &server.top, options }))
		return complain(EXIT_ERROR);
	loop_run_with_interrupts(server.loop, on_interrupt, &server);
	return EXIT_SUCCESS;
}
