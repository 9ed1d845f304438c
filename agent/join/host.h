/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A resident agent's socket. Through it a caller has its drain run, or its `status` taken, on a
 * target that the agent has open already, and so with all that has been seen there.
 */
#pragma once

#include <event2/event.h>

#include "observe/observer.h"

struct host;

int host_open(struct host **opened, struct event_base *loop, struct observer *observer);

/* From now on, callers are offered nothing. Their drains that are running go on. */
void host_retire(struct host *host);

/* Hangs up on each caller, who then goes on alone. */
void host_close(struct host **closing);
