/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a caller and a running `serve` agree on who does what. See docs/state.md. */
#pragma once

#include "join/request.h"

/* A resident agent's socket is named by its pid. */
#define RESIDENT_SUFFIX ".resident"

/*
 * A caller goes on alone once the agent has been silent for the first time. The agent's gates lapse
 * after the second, by when the caller has closed its own.
 */
#define RESIDENT_SILENCE_NS (3 * SECOND_NS)
#define RESIDENT_LEASE_NS (5 * SECOND_NS)

enum offer {
	OFFER_NOTHING, /* the agent does not watch the target */
	OFFER_REFUSAL,
	OFFER_LEAD, /* the connection is now the founder's, to a leader in the agent */
	OFFER_JOIN, /* the target has a leader already */
	OFFER_WITNESS, /* the caller leads, and the agent says when earlier work is over */
	OFFER_STATUS,
	OFFERS
};

struct json_object *hello_encode(const struct drain_request *request, const struct cgroup *group);

/* Fails unless the caller is of our own version. Call request_release() in either case. */
int hello_decode(struct drain_request *request, struct json_object *hello);

/* Adds the id of the caller's cgroup, and then those of its ancestors. Any version sends them. */
void hello_lineage(const struct json_object *hello, struct ids *lineage);

/* Whether we would read the same profiles, and run the same programs, as the caller would. */
bool hello_shares_setup(const struct json_object *hello, const struct options *options,
			const struct cgroup *group);

/* `reason` says why the offer is no better, or is NULL. */
struct json_object *offer_encode(enum offer offer, const char *reason);
enum offer offer_decode(const struct json_object *reply);
