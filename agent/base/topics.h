/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps --verbose from repeating itself. Each sample makes a round of remarks, and only those are
 * explained that are news. Time is an argument.
 */
#pragma once

#include "base/memory.h"
#include "base/rate.h"

/* It is printed as "topic: text". */
struct remark {
	const char *topic;
	const char *text;
	const char *gist; /* if this is set, the remark is news only when this changes */
	const char *parting; /* NULL, or the text for the first round that lacks the topic */
	bool is_one_of_many; /* such remarks share a limit on their rate */
};

/* A zeroed one has said nothing. */
struct topics {
	struct VECTOR(struct topic) known;
	const char *subject;
	uint64_t audience;
	uint64_t round;
	uint64_t now_ns;
	struct rate rate;
	bool has_left_some_out;
};

/* Returns false if nobody listens. A new listener is told everything afresh. */
bool topics_begin(struct topics *topics, const char *subject, uint64_t now_ns);
/* Only a round's first remark on a topic counts. */
void topics_remark(struct topics *topics, const struct remark *remark);
void topics_end(struct topics *topics);

void topics_free(struct topics *topics);
