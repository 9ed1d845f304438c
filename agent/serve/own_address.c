// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "serve/own_address.h"

#include <linux/filter.h>
#include <string.h>
#include <sys/socket.h>

#include "base/address.h"
#include "base/auto.h"
#include "base/timer.h"
#include "serve/route.h"
#include "sys/diag.h"
#include "sys/netlink.h"

#define REBIND_GAP_NS (20 * MS_NS)
#define GREETING_PATIENCE_SECONDS 2

struct own_address {
	struct event_base *loop;
	const struct options *options;
	int fd; /* bound, and not yet listening; or -1 */
	struct event *rebind; /* NULL unless an agent of version 0.1.0 has the address */
	struct http_server *http;
	call_handler *handler;
	void *context;
};

static const char *listen_text(const struct options *options)
{
	return options->given[OPTION_LISTEN] ?: LISTEN_DEFAULT;
}

static int socket_bind(const struct options *options)
{
	const struct sockaddr *address = (const void *)&options->listen;
	AUTO_CLOSE int fd =
		socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || evutil_make_listen_socket_reuseable(fd) ||
	    (options->kubernetes && evutil_make_listen_socket_reuseable_port(fd)) ||
	    bind(fd, address, sizeof(options->listen)))
		return -errno;
	return fd_take(&fd);
}

/* Version 0.1.0 does not share the address. It shows itself in its reply to an unknown path. */
static bool address_is_an_agents(const struct options *options)
{
	static const char request[] = "GET / HTTP/1.0\r\n\r\n";
	const struct sockaddr *address = (const void *)&options->listen;
	const struct timeval patience = { .tv_sec = GREETING_PATIENCE_SECONDS };
	AUTO_CLOSE int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char reply[1024] = "";

	return !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) &&
	       !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) &&
	       !connect(fd, address, sizeof(options->listen)) &&
	       send(fd, request, strlen(request), MSG_NOSIGNAL) > 0 &&
	       recv(fd, reply, sizeof(reply) - 1, MSG_WAITALL) > 0 && strstr(reply, NOT_FOUND_TEXT);
}

/*
 * The kernel numbers the listeners of an address in the order of their coming, so we are the last.
 * Once an earlier one has gone, our number is too high, and the kernel picks among those left.
 */
static void newcomer_prefer(int fd, const struct options *options)
{
	AUTO(listeners_free) struct listeners listeners = {};
	AUTO_CLOSE int diag_fd = netlink_open(NETLINK_SOCK_DIAG);
	struct sock_filter pick = BPF_STMT(BPF_RET | BPF_K, 0);
	struct endpoint at = {};

	address_to_endpoint((const void *)&options->listen, &at);
	diag_list_listeners(diag_fd, &listeners);
	vector_each(listener, &listeners)
		pick.k += !memcmp(&listener->found.at, &at, sizeof(at));
	if (pick.k-- > 1)
		setsockopt(fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF,
			   &(struct sock_fprog){ 1, &pick }, sizeof(struct sock_fprog));
}

static int own_address_listen(struct own_address *address)
{
	if (listen(address->fd, SOMAXCONN))
		return fail(-errno,
			    "cannot listen on %s: %m. Choose another address with --listen.",
			    listen_text(address->options));
	if (address->options->kubernetes)
		newcomer_prefer(address->fd, address->options);
	address->http = http_server_new(address->loop, fd_take(&address->fd), address->handler,
					address->context);
	log_note("serving /metrics on %s", listen_text(address->options));
	return 0;
}

static void on_rebind(int fd, short what, void *context)
{
	struct own_address *address = context;

	(void)fd;
	(void)what;
	address->fd = socket_bind(address->options);
	if (address->fd >= 0 && !own_address_listen(address))
		return;
	fd_close(&address->fd);
	timer_set(address->rebind, clock_now_ns() + REBIND_GAP_NS);
}

int own_address_bind(struct own_address **bound, struct event_base *loop,
		     const struct options *options)
{
	struct own_address *address = NEW(struct own_address);
	int fd = socket_bind(options);

	*address = (struct own_address){ .loop = loop, .options = options, .fd = fd };
	*bound = address;
	if (fd >= 0)
		return 0;
	if (options->kubernetes && fd == -EADDRINUSE && address_is_an_agents(options)) {
		log_note("an older agent has %s: this one will listen there once that one exits",
			 listen_text(options));
		address->rebind = must(evtimer_new(loop, on_rebind, address));
		return 0;
	}
	if (options->given[OPTION_LISTEN] || !options->kubernetes)
		return fail(fd, "cannot listen on %s: %s. Choose another address with --listen.",
			    listen_text(options), strerror(-fd));
	/* Only hostNetwork pods need this address, so the agent goes on without it. */
	log_note("warning: cannot listen on %s: %s. The hooks of hostNetwork pods will fail: "
		 "choose another address with --listen.",
		 LISTEN_DEFAULT, strerror(-fd));
	return 0;
}

int own_address_serve(struct own_address *address, call_handler *handler, void *context)
{
	address->handler = handler;
	address->context = context;
	if (address->rebind)
		timer_set(address->rebind, 0);
	return address->fd < 0 ? 0 : own_address_listen(address);
}

void own_address_close(struct own_address **closing)
{
	struct own_address *address = *closing;

	if (!address)
		return;
	http_server_free(&address->http);
	event_release(&address->rebind);
	fd_close(&address->fd);
	free(address);
	*closing = NULL;
}
