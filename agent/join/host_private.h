/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by host.c and the files that serve one kind of offer. */
#pragma once

#include "join/hello.h"
#include "join/leader.h"
#include "join/wire.h"
#include "observe/target.h"

/* One caller's connection, from its hello to the end of what it was offered. */
struct client {
	struct host *host;
	struct wire *wire; /* NULL once a leader has the connection */
	struct drain_request request;
	enum offer offer;
	uint64_t cgroup_id; /* of the caller's target */
	/* That target or, if it is not watched itself, the one around it or those inside it. */
	struct targets targets;
	bool traces_writes; /* of the first target, for OFFER_STATUS */
	struct json_object *explanations; /* for OFFER_STATUS, while the reply is being made */
	struct event *timer;
	struct leader *leader;
	struct witness *witness;
	uint64_t attached_ns; /* for OFFER_WITNESS, when the caller's own drain had begun */
};

/* host_status.c. Between the two calls, time passes in which CPU use and writes can show. */
void status_window_open(struct client *client);
struct json_object *status_window_close(struct client *client);

/* host_witness.c. Returns 1 if work from before `attached_ns` is in flight, 0 if not, or an error.
 */
int client_find_earlier_work(const struct client *client);
