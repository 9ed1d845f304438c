/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Pairs each response with its request, for both the byte-wise parser and the fast path. */
#pragma once

#include "conn/protocol.h"
#include "proto/http1/state.h"

DEFINE_STATE(struct http1);

static inline bool response_is_under_way(const struct parser *parser)
{
	return message_is_under_way(&state_of(parser)->response, &parser->server);
}

static inline bool request_is_under_way(const struct parser *parser)
{
	return message_is_under_way(&state_of(parser)->request, &parser->client);
}

static inline bool response_ends_at_close(const struct parser *parser)
{
	return parser->server.skip_bytes > UNTIL_CLOSE / 2;
}

/* NTLM and Negotiate must answer a challenge on the connection that it came on. */
static inline bool response_challenges(const struct http1 *http)
{
	return http->status == 401 || http->status == 407;
}

/* We saw part of a request but not its head, so we cannot tell whether its body has ended. */
static inline bool request_body_may_go_on(const struct parser *parser)
{
	return state_of(parser)->response_traits & TRAIT_UNSEEN && parser->heard_unframed;
}

static __always_inline void request_begin(struct parser *parser, const struct chunk *chunk)
{
	struct http1 *http = state_of(parser);

	if (http->asked != http->answered || response_is_under_way(parser))
		http->pipelines = true;
	else if (http->answered && chunk->ack == parser->server.next_seq)
		http->in_step = true;
	http->request = (struct message){ .phase = PHASE_FIRST_WORD };
	http->request_traits = 0;
	parser->line = (struct request_line){};
	parser->client.is_work = false;
}

static __always_inline void response_begin(struct parser *parser)
{
	struct http1 *http = state_of(parser);

	http->response = (struct message){ .phase = PHASE_FIRST_WORD };
	http->response_traits = http->traits[http->answered % HTTP1_PIPELINE_MAX];
	http->status = 0;
	http->status_seq = parser->server.next_seq;
	parser->server.is_work = !(http->response_traits & TRAIT_IGNORED);
}

static __always_inline enum protocol request_head_end(struct parser *parser)
{
	struct http1 *http = state_of(parser);

	if (http->asked - http->answered >= HTTP1_PIPELINE_MAX ||
	    http->request.is_coded != http->request.is_chunked)
		return PROTOCOL_UNKNOWN;
	parser->client.is_work = !(http->request_traits & TRAIT_IGNORED);
	http->head_end_seq = parser->client.next_seq + 1;
	http->traits[http->asked % HTTP1_PIPELINE_MAX] = http->request_traits;
	http->asked_work += parser->client.is_work;
	http->asked++;
	message_begin_body(&http->request, &parser->client);
	return PROTOCOL_HTTP1;
}

static __always_inline enum protocol response_head_end(struct parser *parser)
{
	struct http1 *http = state_of(parser);
	__u8 traits = http->response_traits;
	__u16 status = http->status;

	http->response.phase = PHASE_BETWEEN;
	if (status < 200 && status != 101)
		return PROTOCOL_HTTP1;
	if (status == 101 && http->response.offers_h2c)
		return PROTOCOL_HTTP2;

	parser->lost_framing = false;
	parser->response_heads++;
	parser->replies += parser->server.is_work;
	if (status == 101 && http->response.offers_websocket && parser->server.is_work)
		return PROTOCOL_WEBSOCKET;
	if (status == 101 || (traits & TRAIT_CONNECT && status < 300))
		return PROTOCOL_STREAM;
	if (!(traits & TRAIT_HEAD) && status != 204 && status != 304 &&
	    !message_begin_body(&http->response, &parser->server))
		parser->server.skip_bytes = UNTIL_CLOSE;
	http->body_seq = parser->server.next_seq + 1;
	http->answered_work += parser->server.is_work;
	http->answered++;
	return PROTOCOL_HTTP1;
}
