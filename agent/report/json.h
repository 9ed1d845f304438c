/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reports for programs. Keys are only ever added; docs/reference.md lists them. */
#pragma once

#include "base/json.h"
#include "policy/exit_history.h"
#include "policy/service_stats.h"

struct json_object *json_ending(const struct drain_report *report);
struct json_object *json_exit(const struct exit_report *report);
struct json_object *json_status(const char *cgroup, const struct service_status *status,
				const struct snapshot *seen);
struct json_object *json_service_stats(const struct service_stats *service);
