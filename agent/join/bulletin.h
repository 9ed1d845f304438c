/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells each `serve` of the drains that end, whichever process ran them. Nothing is stored. */
#pragma once

#include <event2/event.h>

#include "policy/outcome.h"

void bulletin_post(const struct drain_report *report);

struct bulletin_reader;

typedef void bulletin_handler(void *context, const char *cgroup, enum outcome outcome,
			      uint64_t elapsed_ms);

int bulletin_subscribe(struct bulletin_reader **made, struct event_base *loop,
		       bulletin_handler *handler, void *context);
void bulletin_unsubscribe(struct bulletin_reader **freed);
