/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads ordinary heads a line at a time. In lines.h each byte costs four calls, and with the
 * kernel's mitigations each return costs some 20 ns; here a whole line costs one or two calls.
 * Unusual lines are left to lines.h. The state afterwards is the same either way, which the tests
 * and the fuzzer check.
 */
#pragma once

#include "proto/http1/fast_lines.h"

#define STEPS_MAX 48

/* Where the first control character is from `at` on, or else WINDOW_BYTES. */
static __always_inline __u64 control_find(struct window *window, __u64 at)
{
	volatile __u8 *found = &window->line_end;
	__u64 marks = 0;

	for (; at < WINDOW_BYTES && !marks; at += 8) {
		barrier_var(at);
		marks = octet_below(octet_at(window->bytes + at), ' ');
	}
	/* Going through memory makes the verifier follow one path, not one for each iteration. */
	*found = at - 8 + octet_first(marks);
	return bytes_within(*found, WINDOW_BYTES);
}

static __always_inline void rest_of_line_skip(struct message *message, struct flow *flow,
					      const struct window *window)
{
	__u32 end = window_find(window, window->line_at, ONLY('\n'));

	flow->skips_line = end >= window->count;
	flow->next_seq = window->seq + (flow->skips_line ? window->count : end + 1);
	if (!flow->skips_line)
		message_end_line(message);
}

/* A field that does not matter may be longer than the window, or than the segment. */
static __always_inline enum next line_classify(struct message *message, struct flow *flow,
					       const struct window *window, struct span line)
{
	const __u8 *text = window->bytes + line.at;
	bool is_whole =
		line.end + 1 < window->count && opens_exactly(window->bytes + line.end, "\r\n");
	__u64 name_bytes;

	if (message->phase == PHASE_BETWEEN)
		return is_whole ? NEXT_START_LINE : NEXT_STOP;
	if (*text < ' ')
		return is_whole ? NEXT_HEAD_END : NEXT_STOP;
	if (name_matters(text))
		return is_whole ? NEXT_FIELD : NEXT_STOP;

	name_bytes = colon_find(text);
	if (name_bytes >= NAME_BYTES_MAX || line.at + name_bytes >= line.end ||
	    line.at + name_bytes >= window->count)
		return NEXT_STOP;
	if (is_whole) {
		flow->next_seq = window->seq + line.end + LENGTH_OF("\r\n");
		return NEXT_LINE;
	}
	message->line = (struct line){ flow->next_seq, name_bytes + 1 };
	message->phase = PHASE_VALUE;
	flow->skips_line = true;
	flow->next_seq += name_bytes + 1;
	return NEXT_LINE;
}

static __always_inline bool window_fill(struct window *window, source_t *source,
					const struct chunk *chunk, const struct flow *flow)
{
	__u32 left = chunk_left(chunk, flow);
	__u64 bytes = copy_size(left, WINDOW_BYTES);

	window->seq = flow->next_seq;
	window->count = bytes;
	return !source_copy(source, chunk->offset + chunk->bytes - left, window->bytes, bytes);
}

static __always_inline bool message_is_at_line(const struct message *message,
					       const struct flow *flow)
{
	if (flow->skips_line)
		return message->phase == PHASE_VALUE;
	return message->phase == PHASE_BETWEEN ||
	       (message->phase == PHASE_NAME && !message->word.bytes);
}

/* Finds the next line, and skips it if it does not matter. Returns an enum next. */
STANDALONE int line_next(source_t *source, struct parser *parser, const struct chunk *chunk,
			 struct window *window)
{
	struct message *message;
	struct flow *flow;
	struct span line;
	enum next next;

	if (!parser || !chunk || !window || READ_ONCE(parser->protocol) != PROTOCOL_HTTP1)
		return NEXT_STOP;
	message = window->from_client ? &state_of(parser)->request : &state_of(parser)->response;
	flow = parser_flow(parser, window->from_client);
	if (chunk_left(chunk, flow) <= 0)
		return NEXT_STOP;
	if (flow->skip_bytes)
		return line_done(flow, chunk, window);
	if (!message_is_at_line(message, flow) || (flow->next_seq - window->seq >= window->count &&
						   !window_fill(window, source, chunk, flow)))
		return NEXT_STOP;

	line.at = bytes_within(flow->next_seq - window->seq, WINDOW_BYTES - 1);
	window->line_at = line.at;
	if (flow->skips_line) {
		rest_of_line_skip(message, flow, window);
		return line_done(flow, chunk, window);
	}
	line.end = control_find(window, line.at);
	/* The line runs past this window, and may fit one that begins with it. */
	if (window->line_at && line.end + 1 >= window->count && window->count == WINDOW_BYTES) {
		window->count = 0;
		return NEXT_LINE;
	}
	next = line_classify(message, flow, window, line);
	return (int)(next == NEXT_LINE ? line_done(flow, chunk, window) : next);
}

/* Reads lines up to the first that is out of the ordinary. True if some of them were work. */
STANDALONE int fast_path_read(source_t *source, struct parser *parser, const struct chunk *chunk,
			      const struct rules *rules, bool from_client)
{
	struct window window = { .from_client = from_client };
	int next = NEXT_LINE;

	for (int steps = 0; steps < STEPS_MAX && next; steps++) {
		next = line_next(source, parser, chunk, &window);
		if (next > NEXT_LINE)
			next = line_read(parser, chunk, rules, &window, next);
	}
	return window.saw_work;
}
