/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Turns one header line of a response into `Connection: close`. It has to be done in place, as TCP
 * has numbered the bytes already, and again in each retransmission.
 */
#pragma once

#include "message.h"

#define ANNOUNCEMENT "Connection: close"
#define EDIT_BYTES_MAX 64

struct edit {
	struct line line;
	__u64 until_bytes; /* void once that much is acknowledged: `line.seq` will come round again
			    */
};

struct announcement {
	struct edit date;
	struct edit keep_alive;
	bool tried; /* a response has gone out during a drain, edited or not */
	bool sent; /* an edit has been made */
	bool crossed; /* by a request, which therefore must not reach the service */
};

/* What the edited line has at `index`. */
static inline __u8 announcement_byte(__u64 index)
{
	static const char text[] = ANNOUNCEMENT;

	return index < sizeof(text) - 1 ? text[index] : ' ';
}

struct talk;

/* After a segment with some of a head in it. Nothing before `fresh_seq` can be changed. */
int announcement_plan(struct talk *talk, const struct passage *passage, __u32 fresh_seq);
