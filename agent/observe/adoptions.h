/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The packet program adopts a new listener at its first SYN, for the target that it was made in.
 * Only a sample can tell which process holds it, so a subscriber is told that one is worth taking.
 */
#pragma once

#include <event2/event.h>

#include "observe/observer.h"

struct adoptions;

/* The observer must have been opened with OBSERVER_TRACKS. */
int adoptions_subscribe(struct adoptions **opened, const struct observer *observer,
			struct event_base *loop, event_callback_fn handler, void *context);
void adoptions_unsubscribe(struct adoptions **closing);

/* Has the handler called once, at the next adoption. Returns their number since the last call. */
int adoptions_await(struct adoptions *adoptions);
