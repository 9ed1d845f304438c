/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads the lines that matter to the fast path, in their usual spelling. Each *_read_whole()
 * function returns false for a line that is written in any other way.
 */
#pragma once

#include "proto/http1/window.h"

#define NAME_BYTES_MAX 40
#define LENGTH_DIGITS_MAX 10
#define MATCHED_PER_CALL 24U
#define PATH_ENDS (' ' | '?' << 8 | '#' << 16 | ';' << 24)

/* Returns the offset of the first colon, or NAME_BYTES_MAX if there is none that near. */
static __always_inline __u64 colon_find(const __u8 *text)
{
	__u64 at = 0, marks = 0;

	for (; at < NAME_BYTES_MAX && !marks; at += 8)
		marks = octet_matches(octet_at(text + at), ':');
	return at - 8 + octet_first(marks);
}

static __always_inline bool name_matters(const __u8 *text)
{
	switch (*text | 0x20) {
	case 'c':
		return opens_in_any_case(text, "content-length:") ||
		       opens_in_any_case(text, "content-type:") ||
		       opens_in_any_case(text, "connection:");
	case 'd':
		return opens_in_any_case(text, "date:");
	case 't':
		return opens_in_any_case(text, "transfer-encoding:");
	case 'u':
		return opens_in_any_case(text, "user-agent:") ||
		       opens_in_any_case(text, "upgrade:");
	default:
		return false;
	}
}

/* The request line begins at `at` in `copy`, and its path ends after `bytes` bytes. */
static __always_inline void request_begin_whole(struct parser *parser, const struct chunk *chunk,
						__u8 traits, const __u8 *copy, __u64 at,
						__u64 bytes)
{
	struct request_line *kept = &parser->line;

	request_begin(parser, chunk);
	state_of(parser)->request.phase = PHASE_NAME;
	state_of(parser)->request_traits = traits;
	state_of(parser)->matching.has_begun = false;
	for (__u64 i = 0; i < sizeof(*kept) && i < bytes; i += 8) {
		__u64 octet = octet_at(copy + bytes_within(at + i, WINDOW_BYTES));

		((__u64 *)kept)[i / 8] =
			bytes - i < 8 ? octet & ((1ULL << 8 * (bytes - i)) - 1) : octet;
	}
	kept->text[sizeof(kept->text) - 1] = '\0';
	kept->bytes = sizeof(kept->text);
}

static __always_inline bool request_line_read_whole(struct parser *parser,
						    const struct chunk *chunk,
						    const struct window *window)
{
	struct span line = window_line(window);
	const __u8 *text = window->bytes + line.at;
	bool is_get = opens_exactly(text, "GET /");
	__u64 version = line.end - LENGTH_OF(" HTTP/1.1"), path_end;

	if ((!is_get && !opens_exactly(text, "PUT /") && !opens_exactly(text, "POST /")) ||
	    !opens_exactly(window->bytes + bytes_within(version, WINDOW_BYTES), " HTTP/1.1"))
		return false;
	path_end = (__u32)window_find(window, line.at + LENGTH_OF("GET /"), PATH_ENDS);
	if (path_end != version && (window->bytes[bytes_within(path_end, WINDOW_BYTES)] != '?' ||
				    (__u32)window_find(window, path_end, ONLY(' ')) != version))
		return false;

	request_begin_whole(parser, chunk,
			    (is_get ? TRAIT_SAFE : 0) | (path_end != version ? TRAIT_QUERY : 0),
			    window->bytes, line.at, path_end - line.at);
	return true;
}

static __always_inline bool status_line_read_whole(struct parser *parser, const __u8 *text)
{
	const __u8 *code = text + LENGTH_OF("HTTP/1.1 ");

	if (!opens_exactly(text, "HTTP/1.1 ") || !is_between(code[0], '1', '9') ||
	    !is_between(code[1], '0', '9') || !is_between(code[2], '0', '9') ||
	    state_of(parser)->asked == state_of(parser)->answered)
		return false;
	response_begin(parser);
	state_of(parser)->response.phase = PHASE_NAME;
	state_of(parser)->is_1_0 = false;
	state_of(parser)->status = (code[0] & 0xf) * 100 + (code[1] & 0xf) * 10 + (code[2] & 0xf);
	return true;
}

static __always_inline bool length_read_whole(struct message *message, const __u8 *digits,
					      __u64 count)
{
	__u64 number = 0;

	if (message->has_length || count - 1 >= LENGTH_DIGITS_MAX)
		return false;
	for (__u64 i = 0; i < LENGTH_DIGITS_MAX && i < count; i++) {
		if (!is_between(digits[i], '0', '9'))
			return false;
		number = number * 10 + (digits[i] & 0xf);
	}
	message->has_length = true;
	message->length = number;
	return true;
}

static __always_inline bool date_read_whole(struct message *message, const __u8 *text,
					    struct line line)
{
	const __u8 *time = text + LENGTH_OF("Date: Sat, 26 Dec 2026 ");

	/* Two digits, a colon, two digits, a colon and two digits. */
	if (line.bytes != LENGTH_OF("Date: Sat, 26 Dec 2026 12:00:00 GMT") || time[-1] != ' ' ||
	    (octet_at(time) & 0xf0f0fff0f0fff0f0) != 0x30303a30303a3030 ||
	    octet_matches(octet_at(time), ';') || !opens_exactly(time + 8, " GMT"))
		return false;
	message->date = line;
	message->date_second = second_of_day((const char *)time);
	return true;
}

/* Does what matcher_step() does, for patterns that fit one word. */
STANDALONE int agent_match(struct http1 *http, const struct matcher *matcher,
			   const struct window *window, __u32 from, __u32 count)
{
	const __u8 *text;
	__u64 expected, ended = 0;

	if (!http || !matcher || !window)
		return 0;
	text = window->bytes + bytes_within(from, WINDOW_BYTES);
	expected = http->matching.expected[0];
	for (__u32 i = 0; i < MATCHED_PER_CALL && i < count; i++) {
		__u64 row = (__u8)(text[i] - MATCHER_FIRST_CHAR), met = 0;

		barrier_var(row);
		if (row < MATCHER_CHARS)
			met = (expected | matcher->floats[0]) & matcher->accepts[row][0];
		ended |= met & matcher->ends[0];
		expected = (met & ~matcher->ends[0]) << 1;
	}
	http->matching.expected[0] = expected;
	if (ended && (http->request_traits & TRAIT_SAFE || ended & matcher->ends_any_method[0]))
		request_ignore(http, &http->agent_matches, matcher);
	return 0;
}

STANDALONE int agent_may_be_checker(const struct rules *rules, __u64 first_bytes)
{
	return rules && checkers_have_key(rules->checker_keys, first_bytes);
}

/* Health checks are rare, so they are left to matcher_step(). */
static __always_inline bool agent_read_whole(struct http1 *http, const struct rules *rules,
					     const struct window *window, struct span value)
{
	const struct matcher *matcher = &rules->agents;

	if (!matcher->bits_used)
		return true;
	if (matcher->given_bits > 64 || http->matching.has_begun ||
	    window->bytes[value.at] <= ' ' ||
	    agent_may_be_checker(rules, octet_at(window->bytes + value.at)))
		return false;
	http->matching.expected[0] = matcher->starts[0];
	for (__u64 done = 0;
	     matcher->given_bits && done < WINDOW_BYTES && value.at + done < value.end;
	     done += MATCHED_PER_CALL)
		agent_match(http, matcher, window, value.at + done, value.end - value.at - done);
	http->matching.expected[0] = 0;
	http->matching.has_begun = true;
	return true;
}

static __always_inline bool type_may_be_lines(const __u8 *type)
{
	const __u8 *subtype = type + LENGTH_OF("application/");

	if (!opens_in_any_case(type, "application/"))
		return false;
	if (opens_in_any_case(subtype, "json"))
		return subtype[4] > ' ' && subtype[4] != ';';
	return opens_in_any_case(subtype, "x-nd") || opens_in_any_case(subtype, "nd") ||
	       opens_in_any_case(subtype, "st");
}

/* For any field but the User-Agent. */
static __always_inline bool field_read_whole(struct message *message, const __u8 *text,
					     struct line line)
{
	if (opens_in_any_case(text, "content-length: "))
		return length_read_whole(message, text + LENGTH_OF("content-length: "),
					 line.bytes - LENGTH_OF("content-length: "));
	if (opens_in_any_case(text, "content-type: "))
		return text[LENGTH_OF("content-type: ")] > ';' &&
		       !opens_in_any_case(text, "content-type: text/e") &&
		       !type_may_be_lines(text + LENGTH_OF("content-type: "));
	if (opens_in_any_case(text, "date:"))
		return date_read_whole(message, text, line);

	if (opens_in_any_case(text, "connection: keep-alive\r"))
		message->keep_alive = line;
	else if (opens_in_any_case(text, "connection: close\r"))
		message->closes = true;
	else if (opens_in_any_case(text, "transfer-encoding: chunked\r"))
		message->is_coded = message->is_chunked = true;
	else
		return false;
	return true;
}

static __always_inline bool window_field_read(struct http1 *http, const struct rules *rules,
					      const struct window *window)
{
	struct span span = window_line(window);
	const __u8 *text = window->bytes + span.at;

	if (!opens_in_any_case(text, "user-agent: "))
		return field_read_whole(window->from_client ? &http->request : &http->response,
					text,
					(struct line){ window->seq + span.at, span.end - span.at });
	span.at += LENGTH_OF("user-agent: ");
	return window->from_client && rules && agent_read_whole(http, rules, window, span);
}

/* A head that would begin another protocol is left to lines.h. */
static __always_inline bool head_end_read_whole(struct parser *parser, bool from_client)
{
	/* The two functions below expect the flow to stand at the LF. */
	parser_flow(parser, from_client)->next_seq++;
	if (from_client)
		return request_head_end(parser) == PROTOCOL_HTTP1;
	if (state_of(parser)->status == 101 || state_of(parser)->response_traits & TRAIT_CONNECT)
		return false;
	response_head_end(parser);
	return true;
}

/* Reads the window's current line. `kind` and the result are each an enum next. */
STANDALONE int line_read(struct parser *parser, const struct chunk *chunk,
			 const struct rules *rules, struct window *window, __u32 kind)
{
	struct flow *flow;
	bool is_read;

	if (!parser || !chunk || !window)
		return NEXT_STOP;
	if (kind == NEXT_FIELD)
		is_read = window_field_read(state_of(parser), rules, window);
	else if (kind == NEXT_HEAD_END)
		is_read = head_end_read_whole(parser, window->from_client);
	else if (window->from_client)
		is_read = rules && !rules->paths.bits_used &&
			  request_line_read_whole(parser, chunk, window);
	else
		is_read = status_line_read_whole(parser, window->bytes + window_line(window).at);
	if (!is_read)
		return NEXT_STOP;
	flow = parser_flow(parser, window->from_client);
	flow->next_seq = window->seq + window->line_end + LENGTH_OF("\r\n");
	return line_done(flow, chunk, window);
}
