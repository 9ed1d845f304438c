/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by skim.c, which finds the lines of a head, and skim_line.c, which reads those that
 * matter. */
#pragma once

#include "http1_private.h"
#include "octets.h"

#define WINDOW_BYTES 160
/* A line may begin at the window's last byte. What is read past its end decides nothing. */
#define WINDOW_SLACK_BYTES 40

#define LENGTH_OF(literal) (sizeof(literal) - 1)
#define ONLY(byte) (0x01010101U * (byte))

struct window {
	__u8 bytes[WINDOW_BYTES + WINDOW_SLACK_BYTES];
	__u32 seq;
	__u8 count;
	__u8 line_at;
	__u8 line_end;
	bool from_client;
	bool worked;
};

/* Without its line ending. */
struct span {
	__u64 at;
	__u64 end;
};

static __always_inline struct span window_line(const struct window *window)
{
	return (struct span){ bytes_within(window->line_at, WINDOW_BYTES - 1),
			      bytes_within(window->line_end, WINDOW_BYTES) };
}

enum next { NEXT_STOP, NEXT_LINE, NEXT_START_LINE, NEXT_FIELD, NEXT_HEAD_END };

/* Passes the body, if one comes next. */
static __always_inline enum next line_done(struct side *side, const struct passage *passage,
					   struct window *window)
{
	window->worked |= side->works;
	side_skip(side, passage_left(passage, side));
	return passage_left(passage, side) > 0 ? NEXT_LINE : NEXT_STOP;
}

/* Where the first of four bytes is from `from` on, or else WINDOW_BYTES. */
int window_find(const struct window *window, __u32 from, __u32 four);

/* Reads the window's line, which is of that kind. Returns an enum next. */
int line_read(struct talk *talk, const struct passage *passage, const struct rules *rules,
	      struct window *window, __u32 kind);
