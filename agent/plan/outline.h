/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* `plan show`: the order, and the longest that it can take. */
#pragma once

#include "base/json.h"
#include "plan/plan.h"

struct json_object *outline_new(const struct plan *plan, const struct plan_tasks *more,
				size_t first_phase);
void outline_print(struct json_object *outline, FILE *page);
