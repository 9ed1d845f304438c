/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The shortcut's copy of a part of the chunk. A zero follows the bytes, so every search and every
 * comparison ends there by itself.
 */
#pragma once

#include "lib/octets.h"
#include "source/chunk.h"

#define EXCERPT_BYTES 1024
/* This much of a line is searched without a call. Few are longer, but for cookies and tokens. */
#define SHORT_LINE_BYTES (2 * STRIDE_BYTES)

/* A function that is worth its return, since the verifier walks it once and not for each line. */
#ifdef __bpf__
#define SHORTCUT_CALL __noinline
#else
#define SHORTCUT_CALL static inline
#endif

struct excerpt {
	__u32 end_seq; /* where the chunk ends */
	__u32 end_offset; /* the same, in the source */
	__u32 seq;
	__u32 count;
	__u32 path_end;
	__u8 bytes[EXCERPT_BYTES + SHORT_LINE_BYTES] __attribute__((aligned(8)));
};

static __always_inline void excerpt_begin(struct excerpt *excerpt, const struct chunk *chunk)
{
	excerpt->end_seq = chunk->seq + chunk->bytes;
	excerpt->end_offset = chunk->offset + chunk->bytes;
	excerpt->count = 0;
}

/* `seq` must be in the chunk. */
static __always_inline bool excerpt_fill(struct excerpt *excerpt, source_t *source, __u32 seq,
					 __u32 most)
{
	__u32 left = excerpt->end_seq - seq;
	__u64 bytes = copy_size(left, most);

	excerpt->seq = seq;
	excerpt->count = bytes;
	excerpt->bytes[bytes] = 0;
	return !source_copy(source, excerpt->end_offset - left, excerpt->bytes, bytes);
}

static __always_inline const __u8 *excerpt_at(const struct excerpt *excerpt, __u32 seq)
{
	return excerpt->bytes + bytes_within(seq - excerpt->seq, EXCERPT_BYTES);
}

SHORTCUT_CALL int excerpt_find_far(const struct excerpt *excerpt, __u32 seq, __u32 limit)
{
	for (int strides = 0; excerpt && strides <= EXCERPT_BYTES / STRIDE_BYTES; strides++) {
		__u32 bytes = stride_first_below(excerpt_at(excerpt, seq), limit);

		seq += bytes;
		if (bytes < STRIDE_BYTES)
			break;
	}
	return (int)seq;
}

/* Counts the bytes from `seq` up to the first that is below `limit`. */
static __always_inline __u32 excerpt_find(const struct excerpt *excerpt, __u32 seq, __u8 limit)
{
	const __u8 *text = excerpt_at(excerpt, seq);
	__u32 bytes = stride_first_below(text, limit);

	if (bytes == STRIDE_BYTES)
		bytes += stride_first_below(text + STRIDE_BYTES, limit);
	if (bytes == SHORT_LINE_BYTES)
		bytes = excerpt_find_far(excerpt, seq + bytes, limit) - seq;
	return bytes;
}

/* The length of the line at `seq`, or 0 unless it has a CRLF and no other control character. */
static __always_inline __u32 excerpt_line_bytes(const struct excerpt *excerpt, __u32 seq)
{
	__u32 bytes = excerpt_find(excerpt, seq, ' ');

	return opens_exactly(excerpt_at(excerpt, seq + bytes), "\r\n") ? bytes : 0;
}
