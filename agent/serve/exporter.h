/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Serves /metrics. Scrapes that come together share a sample. */
#pragma once

#include "monitor/monitor.h"
#include "policy/workloads.h"
#include "serve/http_server.h"

struct exporter;

/* From here on the monitor is kept up to date, whether or not anybody scrapes. */
int exporter_open(struct exporter **opened, struct event_base *loop, struct monitor *monitor,
		  const struct hook_totals *hooks);
void exporter_close(struct exporter **closing);

void exporter_answer(struct exporter *exporter, struct http_call *call);
