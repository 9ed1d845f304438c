/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps a monitor up to date while nobody asks it anything: each service is followed from when it
 * gets its first process, and released when it loses its last.
 */
#pragma once

#include <event2/event.h>

#include "monitor/monitor.h"

struct upkeep;

/* The services that are running already are followed by the time that it returns. */
int upkeep_start(struct upkeep **started, struct event_base *loop, struct monitor *monitor);
void upkeep_stop(struct upkeep **stopping);

/* Rescans now, without waiting to hear of a change. */
void upkeep_rescan(struct upkeep *upkeep);
