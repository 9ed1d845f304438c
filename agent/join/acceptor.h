/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the connections that arrive at a listening socket. */
#pragma once

#include <event2/event.h>

struct acceptor;

/* The handler takes ownership of `fd`. */
typedef void acceptor_handler(void *context, int fd);

/* Takes ownership of `listen_fd`. */
struct acceptor *acceptor_new(struct event_base *loop, int listen_fd, acceptor_handler *handler,
			      void *context);
void acceptor_free(struct acceptor **freed);
