/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One HTTP listener, with limits on how many clients it has, and on how much each may ask. */
#pragma once

#include <event2/event.h>

#include "abi/endpoint.h"

struct site;

/* One request. It is valid until it has been replied to, or its client has hung up. */
struct call;

typedef void call_handler(void *context, struct call *call);

/* Takes over the listener. The handler must reply to each call, or defer it. */
struct site *site_new(struct event_base *loop, int listen_fd, call_handler *handler, void *context);
void site_free(struct site **site);

const char *call_path(const struct call *call);
struct endpoint call_peer(const struct call *call);

/* Shows `take` each parameter of the query, until it fails. */
int call_read_query(const struct call *call,
		    int (*take)(void *context, const char *key, const char *value), void *context);

void call_defer(struct call *call, call_handler *on_hangup, void *context);
/* Gives a deferred call to the handler again. */
void call_repeat(struct call *call);

void call_reply(struct call *call, int status, const char *content_type, const char *line);
/* Anybody's text may be in it. */
void call_reply_text(struct call *call, int status, const char *line);
