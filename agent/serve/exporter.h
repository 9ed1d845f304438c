/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* /metrics. A look is taken for each scrape, and none in between. */
#pragma once

#include "roster/roster.h"
#include "serve/site.h"

struct exporter;

/* With `is_lazy`, nothing is attached to any service before the first scrape. */
int exporter_open(struct exporter **opened, struct event_base *loop, struct roster *roster,
		  bool is_lazy);
void exporter_close(struct exporter **closing);

void exporter_answer(struct exporter *exporter, struct call *call);
