// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* HTTP/1.0 and 1.1. The parts of this parser are in http1/. */
#include "lib/events.h"
#include "proto/http1/announce.h"
#include "proto/http1/fast_path.h"
#include "proto/http1/lines.h"

#define METHOD_BYTES_MAX 9
/* After this many unusual lines, the rest of the chunk is read a byte at a time. */
#define FAST_PATH_TRIES 4

static bool begins_target(const __u8 *bytes)
{
	return BEGINS(bytes, " /") || BEGINS(bytes, " * ") || BEGINS(bytes, " http");
}

static bool is_request_line(const __u8 *head)
{
	if (BEGINS(head, "CONNECT "))
		return true;
	for (int i = 1; i <= METHOD_BYTES_MAX; i++)
		if (!is_between(head[i], 'A', 'Z'))
			return begins_target(head + i);
	return false;
}

/*
 * One whole piece of a chunked body that goes on from earlier ones. Server-sent events are left to
 * stream.c, since they may have no end to wait for.
 */
static bool continues_body(const struct peek *peek)
{
	__u32 size = 0, line_bytes = size_line_bytes(peek->head, &size);

	if (!line_bytes || peek->bytes != line_bytes + size + LENGTH_OF("\r\n") ||
	    !ENDS(peek, "\r\n") || peek->client_spoke_last || peek->follows_foreign_request)
		return false;
	return !begins_event(peek->head + line_bytes) && peek->head[line_bytes] != ':';
}

/* Any chunk that begins with a capital letter may start a request. */
static __u32 detect(const struct peek *peek)
{
	if (!peek->from_client && continues_body(peek))
		return MATCH_JOINS;
	if (!is_between(peek->head[0], 'A', 'Z'))
		return 0;
	if (peek->from_client)
		return MATCH_MAY_BE_REQUEST | (peek->client_spoke_last ? 0 : MATCH_JOINS) |
		       (is_request_line(peek->head) ? MATCH_REQUEST | MATCH_DISTINCT : 0);
	if (BEGINS(peek->head, "HTTP/1.1 100"))
		return MATCH_DISTINCT | MATCH_INTERIM;
	if (!BEGINS(peek->head, "HTTP/1."))
		return 0;
	return MATCH_DISTINCT |
	       (peek->client_spoke_last && !peek->follows_foreign_request ? MATCH_JOINS : 0);
}

/* A parser that starts at a response makes up the request that it did not see. */
static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	struct http1 *http = state_of(parser);

	(void)predecessor;
	if (chunk->from_client)
		return;
	http->traits[0] = TRAIT_UNSEEN;
	http->asked = http->asked_work = 1;
	http->head_end_seq = chunk->rcv_nxt;
	/* Unread bytes may be further requests. */
	parser->from_start &= seq_distance(chunk->rcv_nxt, chunk->copied_seq) >= 0;
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	return chunk->from_client ? request_read(parser, chunk, rules, byte) :
				    response_read(parser, byte);
}

static void chunk_read(source_t *source, struct parser *parser, struct parser_call *call,
		       const struct rules *rules)
{
	const struct chunk *chunk = &call->chunk;
	const struct flow *flow = parser_flow(parser, chunk->from_client);
	__u32 fresh_seq = flow->next_seq, heads = parser->response_heads;

	for (int tries = 1; tries <= FAST_PATH_TRIES && call_goes_on(parser, call); tries++) {
		call->saw_work |= fast_path_read(source, parser, chunk, rules, chunk->from_client);
		if (chunk_left(chunk, flow) <= 0)
			break;
		read_bytes(source, parser, call, rules,
			   tries < FAST_PATH_TRIES ? READ_ONE_LINE : READ_ALL);
	}
	if (!chunk->from_client && chunk->announces && call_goes_on(parser, call) &&
	    (parser->response_heads != heads || message_in_head(&state_of(parser)->response)))
		announcement_plan(parser, chunk, fresh_seq);
}

/* True if only a response's head has gone out, and the unseen request may have been a HEAD. */
static __always_inline bool response_may_lack_body(const struct parser *parser)
{
	const struct http1 *http = state_of(parser);

	return http->response_traits & TRAIT_UNSEEN && response_is_under_way(parser) &&
	       http->answered && parser->server.next_seq == http->body_seq;
}

/* A body that was promised need not come: the reply was early, or the request was a HEAD. */
static __always_inline bool body_may_never_come(const struct parser *parser)
{
	const struct http1 *http = state_of(parser);

	if (response_may_lack_body(parser))
		return true;
	return parser->client.next_seq == http->head_end_seq && request_is_under_way(parser) &&
	       http->asked == http->answered && !response_is_under_way(parser);
}

static bool is_refuted(struct parser *parser, const struct chunk *chunk, __u32 match)
{
	(void)parser;
	return chunk->from_client && match & MATCH_REQUEST;
}

/* The reply has begun, and the request's body has yet to end. */
static __always_inline bool request_is_answered_early(const struct parser *parser)
{
	const struct http1 *http = state_of(parser);

	return request_is_under_way(parser) && !message_in_head(&http->request) &&
	       http->asked == http->answered;
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct http1 *http = state_of(parser);
	bool has_body = parser->server.is_work && response_is_under_way(parser) &&
			!message_in_head(&http->response);
	bool owes_upload = parser->client.is_work && request_is_answered_early(parser) && !has_body;
	/* A client that has not begun its body (Expect) may take the reply for a refusal. */
	bool upload_has_begun = parser->client.next_seq != http->head_end_seq;

	owed->arriving =
		(message_in_head(&http->request) && !(http->request_traits & TRAIT_IGNORED)) ||
		(owes_upload && upload_has_begun);
	owed->requests = http->asked_work - http->answered_work + owed->arriving;
	owed->streaming = has_body && http->response.is_event_stream;
	owed->is_answer = !(http->response_traits & (TRAIT_SAFE | TRAIT_UNSEEN));
	owed->may_be_feed = has_body && http->response.is_lines && !owed->is_answer &&
			    !http->response.has_length && !owed->requests;
	owed->presumed = has_body && !owed->streaming && response_may_lack_body(parser);
	owed->responding = has_body && !owed->streaming && !owed->presumed;
	owed->presumed |= owes_upload && !upload_has_begun && http->status < 300;
	owed->ends_at_close = response_ends_at_close(parser);
	owed->may_go_on =
		request_body_may_go_on(parser) && http->asked == 1 && !owed->requests && !has_body;
	owed->unverified = owed->may_go_on || (http->pipelines && !parser->from_start);
	owed->only_ignored =
		http->asked && !owed->requests && (!http->asked_work || !http->answered);
	return true;
}

static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct http1 *http = state_of(parser);

	summary->protocol = PROTOCOL_HTTP1;
	summary->has_request_line = http->request.phase != PHASE_FIRST_WORD;
	summary->has_query = http->request_traits & TRAIT_QUERY;
	summary->is_guess = body_may_never_come(parser);
	summary->is_established = summary->is_exact = http->asked;

	summary->takes_turns = true;
	summary->between_requests = http->request.phase == PHASE_BETWEEN;
	summary->is_replying = response_is_under_way(parser);
	summary->promises_length = !response_ends_at_close(parser);
	summary->is_stateless = !response_challenges(http);

	summary->can_announce = true;
	summary->awaits_eof = http->response_traits & TRAIT_1_0;
	summary->request_was_seen = !(http->response_traits & TRAIT_UNSEEN);
}

DEFINE_PROTOCOL(http1, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct http1), .uses_rules = true, .begin = begin,
		.parse = parse, .read = chunk_read, .is_refuted = is_refuted);
