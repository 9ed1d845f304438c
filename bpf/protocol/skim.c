// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A short cut through HTTP/1 heads. A byte costs http1.c four calls, and with the kernel's
 * mitigations each return costs some 20 ns; here an ordinary line costs one or two. Any other line
 * is left to http1.c, and the state afterwards is the same either way, which the tests and the
 * fuzzer hold it to.
 */
#include "skim.h"

#define STEPS_MAX 48
#define NAME_BYTES_MAX 40

/* Where the first control character is from `at` on, or else WINDOW_BYTES. */
static __always_inline __u64 control_find(struct window *window, __u64 at)
{
	volatile __u8 *found = &window->line_end;
	__u64 marks = 0;

	for (; at < WINDOW_BYTES && !marks; at += 8) {
		barrier_var(at);
		marks = octet_below(octet_at(window->bytes + at), ' ');
	}
	/* By way of memory, so that the verifier goes on along one path, not one for each turn. */
	*found = at - 8 + octet_first(marks);
	return bytes_within(*found, WINDOW_BYTES);
}

__noinline int window_find(const struct window *window, __u32 from, __u32 four)
{
	__u64 at = bytes_within(from, WINDOW_BYTES), marks = 0;
	__u64 a = EACH_BYTE(four & 0xff), b = EACH_BYTE(four >> 8 & 0xff);
	__u64 c = EACH_BYTE(four >> 16 & 0xff), d = EACH_BYTE(four >> 24);

	for (; window && at < WINDOW_BYTES && !marks; at += 8) {
		__u64 octet;

		barrier_var(at);
		octet = octet_at(window->bytes + at);
		marks = octet_below(octet ^ a, 1) | octet_below(octet ^ b, 1) |
			octet_below(octet ^ c, 1) | octet_below(octet ^ d, 1);
	}
	return marks ? (int)(at - 8 + octet_first(marks)) : WINDOW_BYTES;
}

/* NAME_BYTES_MAX if there is none so near. */
static __always_inline __u64 colon_find(const __u8 *text)
{
	__u64 at = 0, marks = 0;

	for (; at < NAME_BYTES_MAX && !marks; at += 8)
		marks = octet_matches(octet_at(text + at), ':');
	return at - 8 + octet_first(marks);
}

static __always_inline bool name_matters(const __u8 *text)
{
	return opens_in_any_case(text, "content-length:") ||
	       opens_in_any_case(text, "content-type:") || opens_in_any_case(text, "connection:") ||
	       opens_in_any_case(text, "date:") || opens_in_any_case(text, "user-agent:") ||
	       opens_in_any_case(text, "upgrade:") || opens_in_any_case(text, "transfer-encoding:");
}

static __always_inline void rest_of_line_pass(struct message *message, struct side *side,
					      const struct window *window)
{
	__u32 end = window_find(window, window->line_at, ONLY('\n'));

	side->skips_line = end >= window->count;
	side->next_seq = window->seq + (side->skips_line ? window->count : end + 1);
	if (!side->skips_line)
		message_end_line(message);
}

/* A field that does not matter may be longer than the window, or than the segment. */
static __always_inline enum next line_sort(struct message *message, struct side *side,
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
		side->next_seq = window->seq + line.end + LENGTH_OF("\r\n");
		return NEXT_LINE;
	}
	message->line = (struct line){ side->next_seq, name_bytes + 1 };
	message->phase = PHASE_VALUE;
	side->skips_line = true;
	side->next_seq += name_bytes + 1;
	return NEXT_LINE;
}

static __always_inline bool window_fill(struct window *window, packet_t *packet,
					const struct passage *passage, const struct side *side)
{
	__u32 left = passage_left(passage, side);
	__u64 bytes = copy_size(left, WINDOW_BYTES);

	window->seq = side->next_seq;
	window->count = bytes;
	return !packet_copy(packet, passage->offset + passage->bytes - left, window->bytes, bytes);
}

static __always_inline bool message_is_skimmable(const struct message *message,
						 const struct side *side)
{
	if (side->skips_line)
		return message->phase == PHASE_VALUE;
	return message->phase == PHASE_BETWEEN ||
	       (message->phase == PHASE_NAME && !message->word.bytes);
}

/* Finds the next line, and passes it if it does not matter. Returns an enum next. */
STANDALONE int line_next(packet_t *packet, struct talk *talk, const struct passage *passage,
			 struct window *window)
{
	struct message *message;
	struct side *side;
	struct span line;
	enum next next;

	if (!talk || !passage || !window || *(volatile __u32 *)&talk->protocol != PROTOCOL_HTTP1)
		return NEXT_STOP;
	message = window->from_client ? &talk->http1.request : &talk->http1.response;
	side = window->from_client ? &talk->in : &talk->out;
	if (passage_left(passage, side) <= 0)
		return NEXT_STOP;
	if (side->skip_bytes)
		return line_done(side, passage, window);
	if (!message_is_skimmable(message, side) ||
	    (side->next_seq - window->seq >= window->count &&
	     !window_fill(window, packet, passage, side)))
		return NEXT_STOP;

	line.at = bytes_within(side->next_seq - window->seq, WINDOW_BYTES - 1);
	window->line_at = line.at;
	if (side->skips_line) {
		rest_of_line_pass(message, side, window);
		return line_done(side, passage, window);
	}
	line.end = control_find(window, line.at);
	/* It may fit a window of its own. */
	if (window->line_at && line.end + 1 >= window->count && window->count == WINDOW_BYTES) {
		window->count = 0;
		return NEXT_LINE;
	}
	next = line_sort(message, side, window, line);
	return (int)(next == NEXT_LINE ? line_done(side, passage, window) : next);
}

/* With the window, and the two calls below it, this all but fills the 512 bytes of stack. */
__noinline int http1_skim(packet_t *packet, struct talk *talk, const struct passage *passage,
			  const struct rules *rules, bool from_client)
{
	struct window window = { .from_client = from_client };
	int next = NEXT_LINE;

	for (int steps = 0; steps < STEPS_MAX && next; steps++) {
		next = line_next(packet, talk, passage, &window);
		if (next > NEXT_LINE)
			next = line_read(talk, passage, rules, &window, next);
	}
	return window.worked;
}
