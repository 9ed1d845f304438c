/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A leader's record of one caller, and the messages that it sends to that caller. */
#pragma once

#include "join/request.h"
#include "join/wire.h"
#include "policy/outcome.h"

struct leader;

struct member {
	struct leader *leader;
	struct wire *wire; /* NULL once the caller has left */
	const struct drain_request *request; /* NULL until the caller has sent one */
	bool was_asked_to_lead;
	bool is_subscribed;
};

static inline bool member_is_waiting(const struct member *member)
{
	return member->wire && member->request;
}

void member_note(struct member *member, const char *line, const struct drain_report *report);

/* Sends the caller the lines of --verbose about that cgroup, until it is disconnected. */
void member_subscribe(struct member *member, const char *cgroup);
void member_disconnect(struct member *member);

/* Asks the caller to run its request in its own process, and to lead once that has started. */
void member_ask_to_lead(struct member *member, const struct drain_report *report);

/* Tells the founder that another process leads now. */
void member_tell_replaced(struct member *member);

/* Each of these sends the last message, and hangs up. */
void member_send_ending(struct member *member, const struct drain_report *report);
void member_send_error(struct member *member, const char *cause);
