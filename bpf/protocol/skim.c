// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A short cut through HTTP/1 heads. A byte costs http1.c four calls, and with the kernel's
 * mitigations each return costs some 20 ns; here an ordinary line costs one or two. Any other line
 * is left to http1.c, and the state afterwards is the same either way, which the tests and the
 * fuzzer hold it to.
 */
#include "http1_private.h"
#include "octets.h"

#define WINDOW_BYTES 160
/* A line may begin at the window's last byte. What is read past its end decides nothing. */
#define WINDOW_SLACK_BYTES 40
#define STEPS_MAX 48
#define LENGTH_DIGITS_MAX 10
#define NAME_BYTES_MAX 40
#define SIFTED_PER_CALL 24U

#define ONLY(byte) (0x01010101U * (byte))
#define PATH_ENDS (' ' | '?' << 8 | '#' << 16 | ';' << 24)

#define LENGTH_OF(literal) (sizeof(literal) - 1)

struct window {
	__u8 bytes[WINDOW_BYTES + WINDOW_SLACK_BYTES];
	__u32 seq;
	__u8 count;
	__u8 line_at;
	__u8 line_end;
	bool from_client;
	bool worked;
};

/* Without its line ending. */
struct span {
	__u64 at;
	__u64 end;
};

static __always_inline struct span window_line(const struct window *window)
{
	return (struct span){ bytes_within(window->line_at, WINDOW_BYTES - 1),
			      bytes_within(window->line_end, WINDOW_BYTES) };
}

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

/* Likewise, for any of four bytes. It is called once or twice for a head, so it need not be
 * inlined. */
STANDALONE int window_find(const struct window *window, __u32 from, __u32 four)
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

static __always_inline void line_keep_whole(struct request_line *kept, const struct window *window,
					    __u64 at, __u64 bytes)
{
	for (__u64 i = 0; i < sizeof(*kept) && i < bytes; i += 8) {
		__u64 octet = octet_at(window->bytes + bytes_within(at + i, WINDOW_BYTES));

		((__u64 *)kept)[i / 8] =
			bytes - i < 8 ? octet & ((1ULL << 8 * (bytes - i)) - 1) : octet;
	}
	kept->text[sizeof(kept->text) - 1] = '\0';
	kept->bytes = sizeof(kept->text);
}

static __always_inline bool request_line_skim(struct talk *talk, const struct passage *passage,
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
	if (path_end != version && (__u32)window_find(window, path_end, ONLY(' ')) != version)
		return false;

	request_begin(talk, passage);
	talk->http1.request.phase = PHASE_NAME;
	talk->http1.request_traits = is_get ? TRAIT_SAFE : 0;
	talk->http1.sifting.has_begun = false;
	line_keep_whole(&talk->http1.line, window, line.at, path_end - line.at);
	return true;
}

static __always_inline bool status_line_skim(struct talk *talk, const __u8 *text)
{
	const __u8 *code = text + LENGTH_OF("HTTP/1.1 ");

	if (!opens_exactly(text, "HTTP/1.1 ") || !is_between(code[0], '1', '9') ||
	    !is_between(code[1], '0', '9') || !is_between(code[2], '0', '9') ||
	    talk->http1.asked == talk->http1.answered)
		return false;
	response_begin(talk);
	talk->http1.response.phase = PHASE_NAME;
	talk->http1.is_1_0 = false;
	talk->http1.status = (code[0] & 0xf) * 100 + (code[1] & 0xf) * 10 + (code[2] & 0xf);
	return true;
}

static __always_inline bool length_skim(struct message *message, const __u8 *digits, __u64 count)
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

static __always_inline bool date_skim(struct message *message, const __u8 *text, struct line line)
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

/* What sieve_sift() does, for patterns that fit one word. */
STANDALONE int agent_sift(struct http1 *http, const struct sieve *sieve,
			  const struct window *window, __u32 from, __u32 count)
{
	const __u8 *text;
	__u64 expected, ended = 0;

	if (!http || !sieve || !window)
		return 0;
	text = window->bytes + bytes_within(from, WINDOW_BYTES);
	expected = http->sifting.expected[0];
	for (__u32 i = 0; i < SIFTED_PER_CALL && i < count; i++) {
		__u64 row = (__u8)(text[i] - SIEVE_FIRST_CHAR), met = 0;

		barrier_var(row);
		if (row < SIEVE_CHARS)
			met = (expected | sieve->floats[0]) & sieve->accepts[row][0];
		ended |= met & sieve->ends[0];
		expected = (met & ~sieve->ends[0]) << 1;
	}
	http->sifting.expected[0] = expected;
	if (ended && (http->request_traits & TRAIT_SAFE || ended & sieve->ends_any_method[0]))
		http->request_traits |= TRAIT_IGNORED;
	return 0;
}

static __always_inline bool agent_skim(struct http1 *http, const struct sieve *sieve,
				       const struct window *window, struct span value)
{
	if (!sieve->bits_used)
		return true;
	if (sieve->bits_used > 64 || http->sifting.has_begun || window->bytes[value.at] <= ' ')
		return false;
	http->sifting.expected[0] = sieve->starts[0];
	for (__u64 done = 0; done < WINDOW_BYTES && value.at + done < value.end;
	     done += SIFTED_PER_CALL)
		agent_sift(http, sieve, window, value.at + done, value.end - value.at - done);
	http->sifting.expected[0] = 0;
	http->sifting.has_begun = true;
	return true;
}

static __always_inline bool name_matters(const __u8 *text)
{
	return opens_in_any_case(text, "content-length:") ||
	       opens_in_any_case(text, "content-type:") || opens_in_any_case(text, "connection:") ||
	       opens_in_any_case(text, "date:") || opens_in_any_case(text, "user-agent:") ||
	       opens_in_any_case(text, "upgrade:") || opens_in_any_case(text, "transfer-encoding:");
}

static __always_inline bool field_skim(struct http1 *http, const struct rules *rules,
				       const struct window *window)
{
	struct message *message = window->from_client ? &http->request : &http->response;
	struct span span = window_line(window);
	struct line line = { window->seq + span.at, span.end - span.at };
	const __u8 *text = window->bytes + span.at;

	if (opens_in_any_case(text, "content-length: "))
		return length_skim(message, text + LENGTH_OF("content-length: "),
				   line.bytes - LENGTH_OF("content-length: "));
	if (opens_in_any_case(text, "content-type: "))
		return text[LENGTH_OF("content-type: ")] > ';' &&
		       !opens_in_any_case(text, "content-type: text/e");
	if (opens_in_any_case(text, "date:"))
		return date_skim(message, text, line);
	if (opens_in_any_case(text, "user-agent: "))
		return window->from_client &&
		       agent_skim(http, &rules->agents, window,
				  (struct span){ span.at + LENGTH_OF("user-agent: "), span.end });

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

/* Not one that would begin another protocol. */
static __always_inline bool head_end_skim(struct talk *talk, bool from_client)
{
	/* They expect to stand at the LF. */
	(from_client ? &talk->in : &talk->out)->next_seq++;
	if (from_client)
		return request_head_end(talk) == PROTOCOL_HTTP1;
	if (talk->http1.status == 101 || talk->http1.response_traits & TRAIT_CONNECT)
		return false;
	response_head_end(talk);
	return true;
}

enum next { NEXT_STOP, NEXT_LINE, NEXT_START_LINE, NEXT_FIELD, NEXT_HEAD_END };

/* Passes the body, if one comes next. */
static __always_inline enum next line_done(struct side *side, const struct passage *passage,
					   struct window *window)
{
	window->worked |= side->works;
	side_skip(side, passage_left(passage, side));
	return passage_left(passage, side) > 0 ? NEXT_LINE : NEXT_STOP;
}

/* Reads a line that matters. Returns an enum next. */
STANDALONE int line_read(struct talk *talk, const struct passage *passage,
			 const struct rules *rules, struct window *window, __u32 kind)
{
	struct side *side;
	bool is_read;

	if (!talk || !passage || !rules || !window)
		return NEXT_STOP;
	if (kind == NEXT_FIELD)
		is_read = field_skim(&talk->http1, rules, window);
	else if (kind == NEXT_HEAD_END)
		is_read = head_end_skim(talk, window->from_client);
	else if (window->from_client)
		is_read = !rules->paths.bits_used && request_line_skim(talk, passage, window);
	else
		is_read = status_line_skim(talk, window->bytes + window_line(window).at);
	if (!is_read)
		return NEXT_STOP;
	side = window->from_client ? &talk->in : &talk->out;
	side->next_seq = window->seq + window->line_end + LENGTH_OF("\r\n");
	return line_done(side, passage, window);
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
	return next == NEXT_LINE ? line_done(side, passage, window) : next;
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
