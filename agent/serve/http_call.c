// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One connection to the HTTP server, from its request to its reply. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

#include "base/address.h"
#include "base/auto.h"
#include "base/escape.h"
#include "base/timer.h"
#include "serve/http_private.h"

/* This limit is for all servers together. */
#define DEFERRED_MAX 4096
/* This one is for each server, and for the calls that get only spare room. */
#define SPARE_DEFERRED_MAX 64
/* A client has this long to send its request, and as long again to take the reply. */
#define TRANSFER_NS (5 * SECOND_NS)

static unsigned int deferred_count;

/* A new descriptor has the lowest free number, so it tells how many are in use. */
bool descriptors_are_scarce(int newest_fd)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)newest_fd >= limit.rlim_cur / 2;
}

static void call_set_hangup(struct http_call *call, call_handler *on_hangup, void *context)
{
	int change = (on_hangup != NULL) - (call->on_hangup != NULL);

	deferred_count += change;
	call->http->deferred_count += change;
	call->on_hangup = on_hangup;
	call->context = context;
}

void call_close(struct http_call *call)
{
	struct http_server *http = call->http;

	if (call->on_hangup)
		call->on_hangup(call->context, call);
	call_set_hangup(call, NULL, NULL);
	TAILQ_REMOVE(call->asked_ns ? &http->asked : &http->unread, call, link);
	http->unread_count -= !call->asked_ns;
	http_request_free(&call->request);
	event_free(call->deadline);
	bufferevent_free(call->stream);
	free(call);
}

static void on_deadline(int fd, short what, void *call)
{
	(void)fd;
	(void)what;
	call_close(call);
}

static void on_ended(struct bufferevent *stream, short what, void *call)
{
	(void)stream;
	(void)what;
	call_close(call);
}

static void on_replied(struct bufferevent *stream, void *call)
{
	(void)stream;
	call_close(call);
}

/* The loop may have been busy since the request came. This is never earlier than the true time. */
static uint64_t call_arrival_ns(const struct http_call *call)
{
	struct tcp_info info = {};

	getsockopt(bufferevent_getfd(call->stream), IPPROTO_TCP, TCP_INFO, &info,
		   &(socklen_t){ sizeof(info) });
	return clock_now_ns() - time_until(info.tcpi_last_data_recv * MS_NS, JIFFY_MAX_NS);
}

static void call_dispatch(struct http_call *call)
{
	struct http_server *http = call->http;

	call->asked_ns = call_arrival_ns(call);
	TAILQ_REMOVE(&http->unread, call, link);
	http->unread_count--;
	TAILQ_INSERT_TAIL(&http->asked, call, link);
	http->handler(http->context, call);
}

/* We go on reading from a deferred call, to learn when its client hangs up. */
static void on_readable(struct bufferevent *stream, void *context)
{
	struct http_call *call = context;
	char bytes[4096];
	size_t count;

	while ((count = bufferevent_read(stream, bytes, sizeof(bytes)))) {
		if (call->asked_ns)
			call->surplus_bytes += count;
		else if (http_request_read(&call->request, bytes, count))
			call_dispatch(call);
	}
	if (call->surplus_bytes > REQUEST_READ_BYTES_MAX && call->on_hangup) {
		call->on_hangup(call->context, call);
		call_reply_text(call, STATUS_TOO_LARGE, "a request cannot have a body");
	}
}

void call_open(struct http_server *http, int fd)
{
	struct http_call *call = NEW(struct http_call);

	call->http = http;
	call->stream = must(bufferevent_socket_new(http->loop, fd, BEV_OPT_CLOSE_ON_FREE));
	bufferevent_setcb(call->stream, on_readable, NULL, on_ended, call);
	bufferevent_enable(call->stream, EV_READ);
	call->deadline = must(evtimer_new(http->loop, on_deadline, call));
	timer_set(call->deadline, clock_now_ns() + TRANSFER_NS);
	TAILQ_INSERT_TAIL(&http->unread, call, link);
	http->unread_count++;
}

const struct http_request *call_request(const struct http_call *call)
{
	return &call->request;
}

uint64_t call_asked_ns(const struct http_call *call)
{
	return call->asked_ns;
}

const struct http_server *call_server(const struct http_call *call)
{
	return call->http;
}

struct endpoint call_peer(const struct http_call *call)
{
	struct sockaddr_storage address = {};
	struct endpoint peer = {};

	getpeername(bufferevent_getfd(call->stream), (struct sockaddr *)&address,
		    &(socklen_t){ sizeof(address) });
	address_to_endpoint((struct sockaddr *)&address, &peer);
	return peer;
}

bool call_has_room(const struct http_call *call)
{
	return deferred_count < DEFERRED_MAX &&
	       !descriptors_are_scarce(bufferevent_getfd(call->stream));
}

bool call_has_spare_room(const struct http_call *call)
{
	return call_has_room(call) && deferred_count < DEFERRED_MAX / 2 &&
	       call->http->deferred_count < SPARE_DEFERRED_MAX;
}

void call_defer(struct http_call *call, call_handler *on_hangup, void *context)
{
	call_set_hangup(call, on_hangup, context);
	event_del(call->deadline);
}

void call_stop_reading(struct http_call *call)
{
	bufferevent_disable(call->stream, EV_READ);
}

void call_reply(struct http_call *call, enum http_status status, const char *content_type,
		const char *line)
{
	struct evbuffer *output = bufferevent_get_output(call->stream);

	call_set_hangup(call, NULL, NULL);
	timer_set(call->deadline, clock_now_ns() + TRANSFER_NS);
	call_stop_reading(call);
	bufferevent_setcb(call->stream, NULL, on_replied, on_ended, call);
	evbuffer_add_printf(output,
			    "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
			    "Connection: close\r\n\r\n",
			    status, http_status_reason(status), content_type, strlen(line) + 1);
	if (!call->request.is_head)
		evbuffer_add_printf(output, "%s\n", line);
}

void call_reply_text(struct http_call *call, enum http_status status, const char *line)
{
	AUTO_FREE char *escaped = text_for_terminal(line);

	call_reply(call, status, TEXT_TYPE, escaped);
}
