/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells each `serve` of the drains that end, whichever process ran them. Nothing is stored. */
#pragma once

#include <event2/event.h>

#include "policy/outcome.h"

void drain_events_post(const struct drain_report *report);

struct drain_events_reader;

typedef void drain_events_handler(void *context, const char *cgroup, enum outcome outcome,
				  uint64_t elapsed_ms, uint64_t lost);

int drain_events_subscribe(struct drain_events_reader **made, struct event_base *loop,
			   drain_events_handler *handler, void *context);
void drain_events_unsubscribe(struct drain_events_reader **freed);

/* Adds the pids of the agents that have subscribed, and are still running. */
void drain_events_list_readers(struct ids *pids);
