/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads HTTP/1 a byte at a time: the start lines here, and the rest in fields.h. */
#pragma once

#include "proto/http1/exchange.h"
#include "proto/http1/fields.h"

static bool is_version_1(const struct word *word)
{
	return word_is(word, "HTTP/1.1") || word_is(word, "HTTP/1.0");
}

static __u8 method_traits(const struct word *method)
{
	if (word_is(method, "GET"))
		return TRAIT_SAFE;
	if (word_is(method, "HEAD"))
		return TRAIT_SAFE | TRAIT_HEAD;
	if (word_is(method, "CONNECT"))
		return TRAIT_CONNECT;
	return word_is(method, "PRI") ? TRAIT_PREFACE : 0;
}

static void line_keep(struct request_line *line, __u8 byte)
{
	__u64 at = line->bytes;

	if (at < sizeof(line->text) - 1) {
		line->text[at] = (char)byte;
		line->bytes = at + 1;
	}
}

/* Secrets are left out: a query, a fragment, a session id, and a whole URL with its password. */
static void line_keep_path(struct request_line *line, __u8 byte, bool is_first)
{
	if (line->bytes >= LINE_ENDED)
		return;
	if (byte == '#' || byte == ';' || (is_first && byte != '/'))
		line->bytes = LINE_ENDED_EARLY;
	else if (byte == ' ' || byte == '?')
		line->bytes = LINE_ENDED;
	line_keep(line, byte);
}

static void request_match(struct http1 *http, struct matches *matches,
			  const struct matcher *matcher, __u8 byte)
{
	if (matcher->bits_used &&
	    matcher_step(matcher, &http->matching, byte, http->request_traits & TRAIT_SAFE))
		request_ignore(http, matches, matcher);
}

static enum protocol method_read(struct parser *parser, __u8 byte)
{
	struct http1 *http = state_of(parser);
	struct word *method = &http->request.word;

	line_keep(&parser->line, byte);
	if (byte == ' ' && method->bytes) {
		http->request_traits = method_traits(method);
		http->matching.has_begun = false;
		message_enter(&http->request, PHASE_SECOND_WORD);
		return PROTOCOL_HTTP1;
	}
	word_add(method, byte);
	if (method->bytes < WORD_BYTES &&
	    (is_between(byte, 'A', 'Z') || byte == '-' || byte == '_'))
		return PROTOCOL_HTTP1;
	return PROTOCOL_UNKNOWN;
}

static enum protocol target_read(struct parser *parser, const struct rules *rules, __u8 byte)
{
	struct http1 *http = state_of(parser);

	line_keep_path(&parser->line, byte, !http->request.number++);
	if (http->request.phase == PHASE_SECOND_WORD)
		request_match(http, &http->path_matches, &rules->paths, byte == '?' ? ' ' : byte);
	if (byte == '?' || byte == '#' || byte == ';')
		http->request_traits |= TRAIT_QUERY;
	if (byte == ' ')
		http->request.phase = PHASE_THIRD_WORD;
	else if (byte == '?')
		http->request.phase = PHASE_QUERY;
	return byte < ' ' ? PROTOCOL_UNKNOWN : PROTOCOL_HTTP1;
}

static enum protocol version_read(struct http1 *http, __u8 byte)
{
	struct word *version = &http->request.word;

	if (byte != '\n') {
		word_add(version, byte);
		return version->bytes < WORD_BYTES ? PROTOCOL_HTTP1 : PROTOCOL_UNKNOWN;
	}
	if (http->request_traits & TRAIT_PREFACE)
		return !http->asked && word_is(version, "HTTP/2.0") ? PROTOCOL_HTTP2 :
								      PROTOCOL_UNKNOWN;
	if (!is_version_1(version))
		return PROTOCOL_UNKNOWN;
	if (word_is(version, "HTTP/1.0"))
		http->request_traits |= TRAIT_1_0;
	http->matching.has_begun = false;
	message_enter(&http->request, PHASE_NAME);
	return PROTOCOL_HTTP1;
}

static enum protocol request_rest_read(struct parser *parser, const struct rules *rules, __u8 byte)
{
	struct http1 *http = state_of(parser);

	if (http->request.field == FIELD_AGENT && (http->matching.has_begun || byte > ' '))
		request_match(http, &http->agent_matches, &rules->agents, byte);

	switch (message_read(&http->request, &parser->client, byte)) {
	case MESSAGE_GOES_ON:
		return PROTOCOL_HTTP1;
	case MESSAGE_HEAD_ENDS:
		return request_head_end(parser);
	default:
		return PROTOCOL_UNKNOWN;
	}
}

static enum protocol request_read(struct parser *parser, const struct chunk *chunk,
				  const struct rules *rules, __u8 byte)
{
	if (!rules)
		return PROTOCOL_UNKNOWN;
	if (byte == '\r')
		return PROTOCOL_HTTP1;

	switch (state_of(parser)->request.phase) {
	case PHASE_BETWEEN:
		/* Old clients end a POST with a spare line. */
		if (byte == '\n')
			return PROTOCOL_HTTP1;
		request_begin(parser, chunk);
		return method_read(parser, byte);
	case PHASE_FIRST_WORD:
		return method_read(parser, byte);
	case PHASE_SECOND_WORD:
	case PHASE_QUERY:
		return target_read(parser, rules, byte);
	case PHASE_THIRD_WORD:
		return version_read(state_of(parser), byte);
	default:
		return request_rest_read(parser, rules, byte);
	}
}

/* The parser was started at a piece of a chunked body, whose head it did not see. */
static enum protocol body_join(struct parser *parser, __u8 byte)
{
	struct http1 *http = state_of(parser);

	response_begin(parser);
	http->answered = http->answered_work = 1;
	http->response.is_lines = true;
	message_enter(&http->response, PHASE_CHUNK_SIZE);
	chunk_size_read(&http->response, &parser->server, byte);
	return PROTOCOL_HTTP1;
}

static enum protocol response_first_read(struct parser *parser, __u8 byte)
{
	struct http1 *http = state_of(parser);

	if (byte == '\n')
		return PROTOCOL_HTTP1;
	if (http->traits[0] & TRAIT_UNSEEN && !http->answered && !http->status &&
	    hex_value(byte) > 0)
		return body_join(parser, byte);
	if (byte != 'H' || http->asked == http->answered)
		return PROTOCOL_UNKNOWN;
	response_begin(parser);
	word_add(&http->response.word, byte);
	return PROTOCOL_HTTP1;
}

static enum protocol response_version_read(struct http1 *http, __u8 byte)
{
	struct word *version = &http->response.word;

	if (byte != ' ') {
		word_add(version, byte);
		return version->bytes < sizeof("HTTP/1.1") ? PROTOCOL_HTTP1 : PROTOCOL_UNKNOWN;
	}
	if (!is_version_1(version))
		return PROTOCOL_UNKNOWN;
	http->is_1_0 = word_is(version, "HTTP/1.0");
	message_enter(&http->response, PHASE_SECOND_WORD);
	return PROTOCOL_HTTP1;
}

static enum protocol status_read(struct parser *parser, __u8 byte)
{
	struct message *response = &state_of(parser)->response;

	if (!is_between(byte, '0', '9'))
		return PROTOCOL_UNKNOWN;
	response->number = response->number * 10 + (byte - '0');
	if (response->number >= 100) {
		state_of(parser)->status = response->number;
		/* The reason phrase is skipped as if it were the value of an unknown field. */
		message_enter(response, PHASE_VALUE);
		parser->server.skips_line = true;
	}
	return PROTOCOL_HTTP1;
}

static enum protocol response_rest_read(struct parser *parser, __u8 byte)
{
	switch (message_read(&state_of(parser)->response, &parser->server, byte)) {
	case MESSAGE_GOES_ON:
		return PROTOCOL_HTTP1;
	case MESSAGE_HEAD_ENDS:
		return response_head_end(parser);
	default:
		return PROTOCOL_UNKNOWN;
	}
}

static enum protocol response_read(struct parser *parser, __u8 byte)
{
	if (byte == '\r')
		return PROTOCOL_HTTP1;

	switch (state_of(parser)->response.phase) {
	case PHASE_BETWEEN:
		return response_first_read(parser, byte);
	case PHASE_FIRST_WORD:
		return response_version_read(state_of(parser), byte);
	case PHASE_SECOND_WORD:
		return status_read(parser, byte);
	default:
		return response_rest_read(parser, byte);
	}
}
