/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Does the work of parser_feed() for a chunk of an ordinary HTTP/1 message, with one copy and
 * hardly another call. It stops at the first line that is out of the ordinary, and parser_feed()
 * goes on from there. The state afterwards is the same either way, which the tests and the fuzzer
 * check.
 */
#pragma once

#include "proto/http1/shortcut_lines.h"

#define FIELDS_PER_CALL 8
#define FIELD_CALLS_MAX 5
/* Enough for a piece of a chunked body, and the three lines that end the body after it. */
#define PIECE_LINES_MAX 5
#define PIECE_LINES_BYTES 32

/* The client's first bytes on a connection where nothing has been said. */
static __always_inline bool chunk_opens_connection(const struct parser *parser,
						   const struct chunk *chunk)
{
	return chunk->from_client && !chunk->received_bytes && !chunk->client_spoke_last &&
	       chunk->seq == chunk->rcv_nxt && !chunk_written(chunk, chunk->snd_nxt) &&
	       parser->protocol == PROTOCOL_UNKNOWN && !parser->heard_first_byte;
}

/* What parser_join() and driver_begin() come to, for a parser that is still all zeros. */
static __always_inline void shortcut_join(struct parser *parser, const struct chunk *chunk)
{
	parser->client.next_seq = chunk->rcv_nxt;
	parser->server.next_seq = chunk->snd_nxt;
	parser->heard_first_byte = parser->from_start = true;
	asm volatile("" ::: "memory");
	parser->protocol = PROTOCOL_HTTP1;
}

/* False if it takes the driver to say what the chunk means, or if the chunk is out of order. */
static __always_inline bool exchange_is_plain(struct parser *parser, const struct chunk *chunk)
{
	const struct parser_call call = { .chunk = *chunk, .is_alone = true };
	const struct http1 *http = state_of(parser);

	if (parser->protocol != PROTOCOL_HTTP1 ||
	    chunk->seq != parser_flow(parser, chunk->from_client)->next_seq ||
	    driver_finds_gap(parser, &call))
		return false;
	if (chunk->from_client)
		return !response_is_under_way(parser) &&
		       (!request_is_under_way(parser) || http->asked != http->answered);
	if (response_is_under_way(parser))
		return http->asked == http->answered && !http->response.is_event_stream &&
		       !http->response.is_lines;
	return http->asked == http->answered + 1;
}

static __always_inline enum next fields_read(struct parser *parser, bool from_client,
					     const struct shortcut_rules *rules,
					     struct excerpt *excerpt)
{
	struct flow *flow = parser_flow(parser, from_client);

	for (int fields = 0; fields < FIELDS_PER_CALL; fields++) {
		struct line line = { .seq = READ_ONCE(flow->next_seq) };
		const __u8 *text = excerpt_at(excerpt, line.seq);

		if (*text < ' ')
			return opens_exactly(text, "\r\n") ? NEXT_HEAD_END : NEXT_STOP;
		line.bytes = excerpt_line_bytes(excerpt, line.seq);
		if (!line.bytes ||
		    !shortcut_field_read(state_of(parser), from_client, rules, text, line))
			return NEXT_STOP;
		flow->next_seq = line.seq + line.bytes + LENGTH_OF("\r\n");
	}
	return NEXT_FIELD;
}

/* Reads some fields, and returns the enum next at which the flow then stands. */
SHORTCUT_CALL int shortcut_fields_read(struct parser *parser, bool from_client,
				       const struct shortcut_rules *rules, struct excerpt *excerpt)
{
	if (!parser || !rules || !excerpt)
		return NEXT_STOP;
	return (int)(from_client ? fields_read(parser, true, rules, excerpt) :
				   fields_read(parser, false, rules, excerpt));
}

/* A pipeline is left to parser_feed(), which must see whether any of its requests is work. */
static __always_inline bool request_fills_chunk(const struct parser *parser,
						const struct chunk *chunk)
{
	const struct message *request = &state_of(parser)->request;

	return chunk_left(chunk, &parser->client) - LENGTH_OF("\r\n") <=
	       (request->is_coded ? 0 : request->length);
}

static __always_inline bool shortcut_head_read(struct parser *parser, const struct chunk *chunk,
					       const struct shortcut_rules *rules,
					       struct excerpt *excerpt)
{
	struct flow *flow = parser_flow(parser, chunk->from_client);
	struct request_start start;
	int next = NEXT_FIELD;

	if (!chunk->from_client) {
		if (!shortcut_status_read(parser, excerpt))
			return false;
	} else {
		if (!request_start_find(&start, excerpt))
			return false;
		if (parser->protocol == PROTOCOL_UNKNOWN)
			shortcut_join(parser, chunk);
		request_start_read(parser, chunk, &start, excerpt);
	}
	for (int calls = 0; calls < FIELD_CALLS_MAX && next == NEXT_FIELD; calls++)
		next = shortcut_fields_read(parser, chunk->from_client, rules, excerpt);
	if (!chunk_left(chunk, flow))
		return true;
	if (next != NEXT_HEAD_END || (chunk->from_client && !request_fills_chunk(parser, chunk)) ||
	    !head_end_read_whole(parser, chunk->from_client))
		return false;
	flow->next_seq++;
	return true;
}

/* Reads some lines of a response's chunked coding, and skips the data between them. */
SHORTCUT_CALL int shortcut_pieces_read(source_t *source, struct parser *parser,
				       struct excerpt *excerpt)
{
	struct flow *flow;

	if (!parser || !excerpt)
		return 0;
	flow = &parser->server;
	for (int lines = 0; lines < PIECE_LINES_MAX && flow->next_seq != excerpt->end_seq;
	     lines++) {
		if (flow->next_seq - excerpt->seq >= excerpt->count &&
		    !excerpt_fill(excerpt, source, flow->next_seq, PIECE_LINES_BYTES))
			break;
		if (!shortcut_piece_line_read(&state_of(parser)->response, flow,
					      excerpt_at(excerpt, flow->next_seq)))
			break;
		flow_skip(flow, excerpt->end_seq - flow->next_seq);
	}
	return 0;
}

static __always_inline bool shortcut_read(source_t *source, struct parser *parser,
					  const struct chunk *chunk,
					  const struct shortcut_rules *rules,
					  struct excerpt *excerpt)
{
	bool from_client = chunk->from_client;
	struct flow *flow = parser_flow(parser, from_client);

	if (!chunk_opens_connection(parser, chunk) && !exchange_is_plain(parser, chunk))
		return false;
	excerpt_begin(excerpt, chunk);
	if (from_client ? request_is_under_way(parser) : response_is_under_way(parser)) {
		if (from_client && flow->skip_bytes < chunk->bytes)
			return false;
	} else if ((from_client && !rules->reads_requests) ||
		   !excerpt_fill(excerpt, source, chunk->seq, EXCERPT_BYTES) ||
		   !shortcut_head_read(parser, chunk, rules, excerpt)) {
		return false;
	}
	flow_skip(flow, chunk_left(chunk, flow));
	if (!from_client && chunk_left(chunk, flow))
		shortcut_pieces_read(source, parser, excerpt);
	return !chunk_left(chunk, flow);
}

/*
 * Returns ACTIVITY_UNKNOWN if parser_feed() must be given the chunk too. It is inlined for each
 * direction, so chunk->from_client should be a constant.
 */
static __always_inline enum activity shortcut_feed(source_t *source, struct parser *parser,
						   const struct chunk *chunk,
						   const struct shortcut_rules *rules,
						   struct excerpt *excerpt)
{
	__u32 running = chunk->from_client ? RUNNING_CLIENT : RUNNING_SERVER;
	enum activity activity = ACTIVITY_UNKNOWN;

	if (parser->depth || parser->tls_cookie || parser->inner.has_been_read ||
	    __sync_val_compare_and_swap(&parser->running, 0, running))
		return ACTIVITY_UNKNOWN;
	if (shortcut_read(source, parser, chunk, rules, excerpt))
		activity = parser_flow(parser, chunk->from_client)->is_work ? ACTIVITY_WORK :
									      ACTIVITY_NONE;
	__sync_fetch_and_and(&parser->running, ~running);
	return activity;
}
