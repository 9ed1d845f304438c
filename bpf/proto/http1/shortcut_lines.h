/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads single lines for the shortcut. A function that returns false has changed nothing. */
#pragma once

#include "abi/shortcut.h"
#include "proto/http1/excerpt.h"
#include "proto/http1/fast_lines.h"

#define PATH_BYTES_MAX 160
#define SIZE_DIGITS_MAX 6

/* What a request line has been found to hold. */
struct request_start {
	__u32 target_end;
	__u32 path_end;
	__u8 traits;
};

/* Returns where the path ends, or 0 if it is longer than PATH_BYTES_MAX. */
static __always_inline __u32 path_end_find(struct excerpt *excerpt)
{
	__u64 slash = octet_first(octet_matches(octet_at(excerpt->bytes), '/'));
	const __u8 *path = excerpt->bytes + bytes_within(slash, 8);
	/* Going through memory makes the verifier follow one path, not one for each iteration. */
	volatile __u32 *end = &excerpt->path_end;

	*end = 0;
	for (int at = 0; at < PATH_BYTES_MAX; at += 8) {
		__u64 octet = octet_at(path + at);
		/* '?' and ';' differ in one bit. */
		__u64 marks = octet_below(octet, ' ' + 1) | octet_matches(octet, '#') |
			      octet_matches(octet | EACH_BYTE('?' ^ ';'), '?');

		if (marks) {
			*end = slash + at + octet_first(marks);
			break;
		}
	}
	return *end;
}

static __always_inline bool request_start_find(struct request_start *start, struct excerpt *excerpt)
{
	const __u8 *text = excerpt->bytes, *version;

	if (opens_exactly(text, "GET /"))
		start->traits = TRAIT_SAFE;
	else if (opens_exactly(text, "POST /") || opens_exactly(text, "PUT /") ||
		 opens_exactly(text, "PATCH /") || opens_exactly(text, "DELETE /"))
		start->traits = 0;
	else
		return false;
	start->path_end = path_end_find(excerpt);
	start->target_end = start->path_end;
	if (!start->path_end)
		return false;
	if (*excerpt_at(excerpt, excerpt->seq + start->path_end) == '?') {
		start->traits |= TRAIT_QUERY;
		start->target_end += excerpt_find(excerpt, excerpt->seq + start->path_end, ' ' + 1);
	}
	version = excerpt_at(excerpt, excerpt->seq + start->target_end);
	if (opens_exactly(version, " HTTP/1.1\r\n"))
		return true;
	start->traits |= TRAIT_1_0;
	return opens_exactly(version, " HTTP/1.0\r\n");
}

static __always_inline void request_start_read(struct parser *parser, const struct chunk *chunk,
					       const struct request_start *start,
					       const struct excerpt *excerpt)
{
	request_begin_whole(parser, chunk, start->traits, excerpt->bytes, 0, start->path_end);
	parser->client.next_seq += start->target_end + LENGTH_OF(" HTTP/1.1\r\n");
}

static __always_inline bool shortcut_status_read(struct parser *parser, struct excerpt *excerpt)
{
	__u32 bytes = excerpt_line_bytes(excerpt, excerpt->seq);

	if (!bytes || !status_line_read_whole(parser, excerpt->bytes))
		return false;
	parser->server.next_seq += bytes + LENGTH_OF("\r\n");
	return true;
}

/* Health checks are rare, so they are left to matcher_step(). */
static __always_inline bool shortcut_agent_read(struct http1 *http,
						const struct shortcut_rules *rules,
						const __u8 *value)
{
	if (!rules->knows_checkers)
		return true;
	if (http->matching.has_begun || *value <= ' ' ||
	    checkers_have_key(rules->checker_keys, octet_at(value)))
		return false;
	http->matching.expected[0] = 0;
	http->matching.has_begun = true;
	return true;
}

static __always_inline bool shortcut_field_read(struct http1 *http, bool from_client,
						const struct shortcut_rules *rules,
						const __u8 *text, struct line line)
{
	if (!name_matters(text))
		return colon_find(text) < bytes_within(line.bytes, NAME_BYTES_MAX);
	if (from_client && opens_in_any_case(text, "user-agent: "))
		return shortcut_agent_read(http, rules, text + LENGTH_OF("user-agent: "));
	return field_read_whole(from_client ? &http->request : &http->response, text, line);
}

/* Reads a line of the chunked coding, but for a trailer or a size with an extension. */
static __always_inline bool shortcut_piece_line_read(struct message *message, struct flow *flow,
						     const __u8 *text)
{
	__u64 digits = octet_first(octet_matches(octet_at(text), '\r')), size = 0;

	if (message->word.bytes || message->phase < PHASE_CHUNK_SIZE || digits > SIZE_DIGITS_MAX ||
	    (message->phase == PHASE_CHUNK_SIZE) != (digits > 0))
		return false;
	for (__u64 i = 0; i < SIZE_DIGITS_MAX && i < digits; i++) {
		int digit = hex_value(text[i]);

		if (digit < 0)
			return false;
		size = size * 16 + digit;
	}
	if (text[bytes_within(digits, SIZE_DIGITS_MAX) + 1] != '\n')
		return false;

	flow->next_seq += digits + LENGTH_OF("\r\n");
	flow->skip_bytes = size;
	if (digits)
		message->phase = size ? PHASE_CHUNK_END : PHASE_TRAILER;
	else
		message->phase =
			message->phase == PHASE_CHUNK_END ? PHASE_CHUNK_SIZE : PHASE_BETWEEN;
	return true;
}
