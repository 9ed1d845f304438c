/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Walks a chunk, and shows a protocol's parse() the bytes that it has to see. Part of driver.h. */
#pragma once

#include "lib/octets.h"

#define CURSOR_BYTES 64
/* No packet is longer. Plaintext can be, and loses its framing if this much of it needs reading. */
#define READ_BYTES_MAX (1 << 19)

enum read_extent { READ_ALL, READ_ONE_LINE };

/* A copy of the source's bytes around the next one to be read. */
struct cursor {
	__u8 window[CURSOR_BYTES + sizeof(__u64)];
	__u32 window_seq;
	__u32 window_bytes;
	enum read_extent extent;
};

/* False once this direction or the other has found that the connection speaks something else. */
static __always_inline bool call_goes_on(const struct parser *parser,
					 const struct parser_call *call)
{
	return call->successor == call->protocol && READ_ONCE(parser->protocol) == call->protocol;
}

/*
 * Separate from read_step(), so that the verifier walks the protocol's branches once, and not once
 * for each branch of read_step().
 */
STANDALONE int read_byte(struct parser *parser, const struct chunk *chunk,
			 const struct rules *rules, __u8 byte)
{
	/* clang does not pass an argument that goes unused, and the verifier insists on each. */
	barrier_var(rules);
	if (!parser || !chunk || !ops.parse)
		return PROTOCOL_UNKNOWN;
	return ops.parse(parser, chunk, rules, byte);
}

/* False when there is no more to do. */
STANDALONE int read_step(source_t *source, struct parser *parser, struct parser_call *call,
			 const struct rules *rules, struct cursor *cursor)
{
	struct flow *flow;
	__u64 at, bytes;
	__s32 left;

	if (!parser || !call || !cursor)
		return false;
	flow = parser_flow(parser, call->chunk.from_client);
	left = chunk_left(&call->chunk, flow);
	if (left <= 0 || !call_goes_on(parser, call))
		return false;
	if (flow->skip_bytes) {
		call->saw_work |= flow->is_work;
		flow_skip(flow, left);
		return true;
	}

	at = flow->next_seq - cursor->window_seq;
	if (at >= cursor->window_bytes) {
		bytes = copy_size(left, CURSOR_BYTES);
		cursor->window_seq = flow->next_seq;
		cursor->window_bytes = bytes;
		return !source_copy(source, call->chunk.offset + call->chunk.bytes - left,
				    cursor->window, bytes);
	}
	at = bytes_within(at, CURSOR_BYTES);

	if (flow->skips_line && cursor->window[at] != '\n') {
		bytes = octet_first(octet_matches(octet_at(cursor->window + at), '\n'));
		flow->next_seq += bytes_within(bytes, cursor->window_bytes - at);
		return true;
	}
	flow->skips_line = false;
	call->successor = read_byte(parser, &call->chunk, rules, cursor->window[at]);
	flow->next_seq++;
	call->saw_work |= flow->is_work;
	return cursor->extent != READ_ONE_LINE || cursor->window[at] != '\n';
}

struct reader {
	source_t *source;
	struct parser *parser;
	struct parser_call *call;
	const struct rules *rules;
	struct cursor cursor;
};

static inline long read_repeat(__u64 index, void *context)
{
	struct reader *reader = context;

	(void)index;
	return !read_step(reader->source, reader->parser, reader->call, reader->rules,
			  &reader->cursor);
}

/* Reads the part of the chunk that is still unread. */
STANDALONE int read_bytes(source_t *source, struct parser *parser, struct parser_call *call,
			  const struct rules *rules, __u32 extent)
{
	struct reader reader = { source, parser, call, rules, { .extent = extent } };

	/* There is at most a step for each byte, and one for each window. */
	if (call)
		repeat(2 * bytes_within(call->chunk.bytes, READ_BYTES_MAX) + 1, read_repeat,
		       &reader);
	return 0;
}
