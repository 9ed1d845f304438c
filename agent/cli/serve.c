// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `serve` verb: a daemon for /metrics and, with --kubernetes, for preStop hooks. */
#include <sys/param.h>

#include "base/output.h"
#include "base/timer.h"
#include "cli/verbs.h"
#include "gate/preloaded.h"
#include "join/host.h"
#include "serve/exporter.h"
#include "serve/node.h"
#include "serve/own_address.h"
#include "serve/route.h"
#include "serve/succession.h"
#include "sys/statedir.h"

#define READINESS_GAP_NS SECOND_NS

struct server {
	const struct options *options;
	struct event_base *loop;
	struct monitoring monitoring;
	struct host *host;
	struct exporter *exporter;
	struct node *node; /* only with --kubernetes */
	struct own_address *address;
	int ready_fd;
	struct event *succeeded;
	struct event *readiness; /* set while the agent is of no use to any pod */
	struct hook_totals hooks;
	bool is_stopping;
};

static void server_free(struct server *server)
{
	fd_close(&server->ready_fd);
	own_address_close(&server->address);
	node_close(&server->node);
	workloads_free(&server->hooks.workloads);
	event_release(&server->succeeded);
	event_release(&server->readiness);
	exporter_close(&server->exporter);
	host_close(&server->host);
	preloaded_gate_drop();
	monitoring_close(&server->monitoring);
	output_set_loop(NULL);
	loop_release(&server->loop);
}

static void on_call(void *context, struct http_call *call)
{
	struct server *server = context;
	const struct http_request *request = call_request(call);

	switch (route_find(request, server->options)) {
	case ROUTE_HOOK:
		node_answer(server->node, call);
		break;
	case ROUTE_FLAWED:
		call_reply_text(call, request->status, request->flaw);
		break;
	case ROUTE_HEALTH:
		call_reply_text(call, STATUS_OK, "ok");
		break;
	case ROUTE_METRICS:
		exporter_answer(server->exporter, call);
		break;
	case ROUTE_NOT_FOUND:
		call_reply_text(call, STATUS_NOT_FOUND, NOT_FOUND_TEXT);
		break;
	}
}

static void on_interrupt(void *context, int signal)
{
	struct server *server = context;
	bool may_wait = server->node && !server->is_stopping;
	size_t hooks = may_wait ? node_retire(server->node) : 0;

	(void)signal;
	if (!may_wait)
		event_base_loopbreak(server->loop);
	else if (hooks)
		log_note("exiting after %s; another signal exits at once, and those pods then stop "
			 "before they have drained",
			 counted(hooks, "hook").text);
	server->is_stopping = true;
	host_retire(server->host);
	event_release(&server->readiness);
	fd_close(&server->ready_fd);
}

static void on_succeeded(int signal, short what, void *context)
{
	struct server *server = context;

	(void)signal;
	(void)what;
	fd_close(&server->ready_fd);
	host_retire(server->host);
	log_note("another agent has taken over; exiting after %s in progress",
		 counted(node_retire(server->node), "hook").text);
}

static int server_open_node(struct server *server, const struct options *options)
{
	const struct monitoring *monitoring = &server->monitoring;

	server->succeeded =
		must(evsignal_new(server->loop, SIGNAL_SUCCEEDED, on_succeeded, server));
	event_add(server->succeeded, NULL);
	return node_open(&server->node,
			 &(struct node_setup){ server->loop, monitoring->observer, &monitoring->top,
					       options, &server->hooks });
}

/* An agent that can serve no pod must not take the place of one that can. */
static int server_become_ready(struct server *server)
{
	if (server->node && node_fails_every_pod(server->node)) {
		timer_set(server->readiness, clock_now_ns() + READINESS_GAP_NS);
		return 0;
	}
	server->ready_fd = succession_claim(server->options);
	return MIN(server->ready_fd, 0);
}

static void on_readiness(int fd, short what, void *server)
{
	(void)fd;
	(void)what;
	if (server_become_ready(server))
		log_error("%s", failure_text());
}

static int server_open(struct server *server, const struct options *options)
{
	int err = statedir_prepare() ?:
			  host_open(&server->host, server->loop, server->monitoring.observer);

	err = err   ?:
		      exporter_open(&server->exporter, server->loop, server->monitoring.monitor,
				    &server->hooks);
	err = err ?: own_address_bind(&server->address, server->loop, options);
	if (!err && options->kubernetes)
		err = server_open_node(server, options);
	err = err ?: own_address_serve(server->address, on_call, server);
	server->readiness = must(evtimer_new(server->loop, on_readiness, server));
	err = err ?: server_become_ready(server);
	if (!err && server->node)
		node_report_ready(server->node);
	return err;
}

int verb_serve(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	AUTO(server_free) struct server server = { .options = options, .ready_fd = -1 };
	int code;

	if (options->ready)
		return succession_check_ready() ? report_failure(EXIT_ERROR) : EXIT_SUCCESS;
	interrupts_block();
	server.loop = loop_new();
	output_set_loop(server.loop);
	code = monitoring_open(&server.monitoring, options);
	if (code)
		return code;
	preloaded_gate_keep();
	if (server_open(&server, options))
		return report_failure(EXIT_ERROR);
	loop_run_with_interrupts(server.loop, on_interrupt, &server);
	return EXIT_SUCCESS;
}
