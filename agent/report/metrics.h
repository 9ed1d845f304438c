/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Prometheus's text format. Names and labels are only ever added; docs/watching.md lists them. */
#pragma once

#include "policy/service_stats.h"
#include "policy/workloads.h"

/* `exits` is NULL without --audit. The caller frees the result. */
char *metrics_text(const struct service_stats_list *services, const struct drain_totals *drains,
		   const struct hook_totals *hooks, const struct exit_totals *exits);
