// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "serve/site.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/address.h"
#include "base/auto.h"
#include "base/memory.h"
#include "base/timer.h"

#define HEAD_BYTES_MAX 8192
#define CLIENTS_MAX 64
/* For the whole of a request, and again for its reply: evhttp's own timeout is for each read. */
#define TRANSFER_NS (5 * SECOND_NS)
#define REQUEST_GAP_NS (50 * MS_NS)
#define REQUEST_BURST 64

#define HTTP_TOO_MANY_REQUESTS 429

struct call {
	TAILQ_ENTRY(call) link;
	struct site *site;
	struct bufferevent *stream;
	struct evhttp_connection *connection;
	struct evhttp_request *request;
	struct event *timer;
	struct event *hangup;
	call_handler *on_hangup;
	void *context;
};

struct site {
	struct event_base *loop;
	struct evhttp *http;
	call_handler *handler;
	void *context;
	TAILQ_HEAD(, call) calls; /* oldest first */
	unsigned int clients;
	uint64_t spent_until_ns; /* each request moves it on, and it may not get too far ahead */
};

static void call_free(struct call *call)
{
	TAILQ_REMOVE(&call->site->calls, call, link);
	call->site->clients -= call->connection != NULL;
	event_release(&call->hangup);
	event_free(call->timer);
	bufferevent_decref(call->stream);
	free(call);
}

static void on_closed(struct evhttp_connection *connection, void *call)
{
	(void)connection;
	call_free(call);
}

/* The oldest that has yet to ask, so that silent clients cannot keep the kubelet out. */
static void site_make_room(struct site *site)
{
	struct call *call;

	TAILQ_FOREACH(call, &site->calls, link) {
		if (call->connection && !call->request) {
			evhttp_connection_free(call->connection);
			return;
		}
	}
}

/* libevent 2.1 tells of a connection only once it has a request, but its stream knows it. */
static void call_adopt(struct call *call)
{
	struct site *site = call->site;

	bufferevent_getcb(call->stream, NULL, NULL, NULL, (void **)&call->connection);
	if (!call->connection) {
		call_free(call);
		return;
	}
	evhttp_connection_set_closecb(call->connection, on_closed, call);
	timer_set(call->timer, clock_now_ns() + TRANSFER_NS);
	if (++site->clients > CLIENTS_MAX)
		site_make_room(site);
}

static void on_timer(int fd, short what, void *context)
{
	struct call *call = context;

	(void)fd;
	(void)what;
	if (call->connection)
		evhttp_connection_free(call->connection);
	else
		call_adopt(call);
}

static struct bufferevent *on_accepted(struct event_base *loop, void *context)
{
	struct call *call = NEW(struct call);

	call->site = context;
	call->stream = must(bufferevent_socket_new(loop, -1, 0));
	bufferevent_incref(call->stream);
	call->timer = must(evtimer_new(loop, on_timer, call));
	/* It runs before the loop polls again, and so before anything is read. */
	event_active(call->timer, EV_TIMEOUT, 0);
	TAILQ_INSERT_TAIL(&call->site->calls, call, link);
	return call->stream;
}

static bool site_admits_request(struct site *site)
{
	uint64_t now_ns = clock_now_ns();

	if (site->spent_until_ns >= now_ns + REQUEST_BURST * REQUEST_GAP_NS)
		return false;
	site->spent_until_ns = MAX(site->spent_until_ns, now_ns) + REQUEST_GAP_NS;
	return true;
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct site *site = context;
	struct call *call = TAILQ_FIRST(&site->calls);

	while (call->connection != evhttp_request_get_connection(request))
		call = TAILQ_NEXT(call, link);
	call->request = request;
	bufferevent_disable(call->stream, EV_READ);
	if (site_admits_request(site))
		site->handler(site->context, call);
	else
		call_reply_text(call, HTTP_TOO_MANY_REQUESTS, "the limit is 20 requests a second");
}

struct site *site_new(struct event_base *loop, int listen_fd, call_handler *handler, void *context)
{
	struct site *site = NEW(struct site);

	*site = (struct site){ .loop = loop, .handler = handler, .context = context };
	TAILQ_INIT(&site->calls);
	site->http = must(evhttp_new(loop));
	evhttp_set_allowed_methods(site->http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(site->http, HEAD_BYTES_MAX);
	evhttp_set_max_body_size(site->http, 0);
	evhttp_set_bevcb(site->http, on_accepted, site);
	evhttp_set_gencb(site->http, on_request, site);
	must(evhttp_accept_socket_with_handle(site->http, listen_fd));
	return site;
}

void site_free(struct site **site)
{
	struct call *call, *next;

	if (!*site)
		return;
	evhttp_free((*site)->http);
	for (call = TAILQ_FIRST(&(*site)->calls); call; call = next) {
		next = TAILQ_NEXT(call, link);
		call_free(call);
	}
	free(*site);
	*site = NULL;
}

const char *call_path(const struct call *call)
{
	return evhttp_uri_get_path(evhttp_request_get_evhttp_uri(call->request)) ?: "";
}

struct endpoint call_peer(const struct call *call)
{
	struct sockaddr_storage address = {};
	struct endpoint peer = {};

	getpeername(bufferevent_getfd(call->stream), (struct sockaddr *)&address,
		    &(socklen_t){ sizeof(address) });
	address_to_endpoint((struct sockaddr *)&address, &peer);
	return peer;
}

int call_read_query(const struct call *call,
		    int (*take)(void *context, const char *key, const char *value), void *context)
{
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(call->request));
	AUTO(evhttp_clear_headers) struct evkeyvalq parameters;
	const struct evkeyval *each;
	int err = 0;

	if (evhttp_parse_query_str(query ?: "", &parameters))
		return fail(-EINVAL, "cannot read the query: write it as ?timeout=25s&settle=2s");
	TAILQ_FOREACH(each, &parameters, next)
		err = err ?: take(context, each->key, each->value);
	return err;
}

/* A client that waits has nothing more to say, so anything that can be read is its end. */
static void on_readable(int fd, short what, void *context)
{
	struct call *call = context;

	(void)fd;
	(void)what;
	call->on_hangup(call->context, call);
	evhttp_connection_free(call->connection);
}

void call_defer(struct call *call, call_handler *on_hangup, void *context)
{
	call->on_hangup = on_hangup;
	call->context = context;
	event_del(call->timer);
	if (!call->hangup)
		call->hangup = must(event_new(call->site->loop, bufferevent_getfd(call->stream),
					      EV_READ, on_readable, call));
	event_add(call->hangup, NULL);
}

void call_repeat(struct call *call)
{
	call->site->handler(call->site->context, call);
}

void call_reply(struct call *call, int status, const char *content_type, const char *line)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(call->request);

	event_release(&call->hangup);
	timer_set(call->timer, clock_now_ns() + TRANSFER_NS);
	evhttp_add_header(headers, "Content-Type", content_type);
	evhttp_add_header(headers, "Connection", "close");
	evbuffer_add_printf(evhttp_request_get_output_buffer(call->request), "%s\n", line);
	evhttp_send_reply(call->request, status, NULL, NULL);
}

void call_reply_text(struct call *call, int status, const char *line)
{
	AUTO_FREE char *escaped = text_for_terminal(line);

	call_reply(call, status, "text/plain; charset=utf-8", escaped);
}
