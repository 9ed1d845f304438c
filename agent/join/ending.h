/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a drain has ended, as its caller learns it. */
#pragma once

#include "base/json.h"
#include "policy/outcome.h"

#define TOO_OLD_FOR_TLS "the ebbtide that runs the drain is too old to see inside TLS"

struct ending {
	enum outcome outcome;
	int signal; /* the stop signal that was sent, or 0 */
	const char *text; /* the report, or the cause of OUTCOME_ERROR */
	struct json_object *json; /* NULL for OUTCOME_ERROR */
};

/* Returns a leader's last message to a caller. */
struct json_object *ending_encode(const struct drain_report *report);

/* The result points into `message`. */
struct ending ending_decode(struct json_object *message);
