/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For programs. Keys are only ever added; docs/reference.md lists them. */
#pragma once

#include "base/json.h"
#include "policy/sighting.h"

struct json_object *json_ending(const struct drain_report *report);
struct json_object *json_status(const char *cgroup, const struct standing *standing,
				const struct snapshot *seen);
struct json_object *json_sighting(const struct sighting *service);
