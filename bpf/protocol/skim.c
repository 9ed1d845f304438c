// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A short cut through HTTP/1 heads. A byte costs http1.c four calls, and with the kernel's
 * mitigations each return costs some 20 ns; here an ordinary line costs one. Any other line is
 * left to http1.c, and the state afterwards is the same either way, which the tests and the
 * fuzzer hold it to.
 */
#include "http1_private.h"
#include "octets.h"

#define WINDOW_BYTES 192
/* A line may begin at the window's last byte. What is read past its end decides nothing. */
#define WINDOW_SLACK_BYTES 48
#define STEPS_MAX 64
#define LENGTH_DIGITS_MAX 10

#define LENGTH_OF(literal) (sizeof(literal) - 1)

struct window {
	__u8 bytes[WINDOW_BYTES + WINDOW_SLACK_BYTES];
	__u32 seq;
	__u16 count;
	__u16 found;
	bool from_client;
	bool worked;
};

/* Without its line ending. */
struct span {
	__u64 at;
	__u64 end;
};

enum needle {
	NEEDLE_CONTROL,
	NEEDLE_PATH_END,
	NEEDLE_NEWLINE = '\n',
	NEEDLE_SPACE = ' ',
	NEEDLE_COLON = ':'
};

static __always_inline __u64 needle_marks(__u64 octet, enum needle needle)
{
	if (needle == NEEDLE_CONTROL)
		return octet_below(octet, ' ');
	if (needle == NEEDLE_PATH_END)
		return octet_matches(octet, ' ') | octet_matches(octet, '?') |
		       octet_matches(octet, '#') | octet_matches(octet, ';');
	return octet_matches(octet, needle);
}

/* Where the first is from `at` on, or else WINDOW_BYTES. */
static __always_inline __u64 window_find(struct window *window, __u64 at, enum needle needle)
{
	volatile __u16 *found = &window->found;
	__u64 marks = 0;

	for (; at < WINDOW_BYTES; at += 8) {
		barrier_var(at);
		marks = needle_marks(octet_at(window->bytes + at), needle);
		if (marks)
			break;
	}
	/* By way of memory, so that the verifier goes on along one path, not one for each turn. */
	*found = at + octet_first(marks);
	return bytes_within(*found, WINDOW_BYTES);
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
					      struct window *window, struct span line)
{
	const __u8 *text = window->bytes + line.at;
	bool is_get = opens_exactly(text, "GET /");
	__u64 path_end, space;

	if (is_get || opens_exactly(text, "PUT /") || opens_exactly(text, "POST /"))
		path_end = window_find(window, line.at + LENGTH_OF("GET /"), NEEDLE_PATH_END);
	else
		return false;
	space = window_find(window, path_end, NEEDLE_SPACE);
	if (space + LENGTH_OF(" HTTP/1.1") != line.end ||
	    !opens_exactly(window->bytes + space, " HTTP/1.1"))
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
static __always_inline bool agent_skim(struct http1 *http, const struct sieve *sieve,
				       const struct window *window, __u64 from)
{
	__u64 expected = sieve->starts[0], ended = 0;

	if (!sieve->bits_used)
		return true;
	if (sieve->bits_used > 64 || http->sifting.has_begun || window->bytes[from] <= ' ')
		return false;
	for (__u64 at = from; at < WINDOW_BYTES && window->bytes[at] != '\r'; at++) {
		__u64 row = window->bytes[at] - (__u64)SIEVE_FIRST_CHAR, met;

		barrier_var(row);
		if (row >= SIEVE_CHARS)
			return false;
		barrier_var(row);
		met = (expected | sieve->floats[0]) & sieve->accepts[row][0];
		ended |= met & sieve->ends[0];
		expected = (met & ~sieve->ends[0]) << 1;
	}
	if (ended && (http->request_traits & TRAIT_SAFE || ended & sieve->ends_any_method[0]))
		http->request_traits |= TRAIT_IGNORED;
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

static __always_inline bool field_skim(struct http1 *http, struct message *message,
				       const struct rules *rules, const struct window *window,
				       struct span span)
{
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
		return window->from_client && agent_skim(http, &rules->agents, window,
							 span.at + LENGTH_OF("user-agent: "));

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

/* Not one that would begin another protocol. `next_seq` must be that of its LF. */
static __always_inline bool head_end_skim(struct talk *talk, bool from_client)
{
	if (from_client)
		return request_head_end(talk) == PROTOCOL_HTTP1;
	if (talk->http1.status == 101 || talk->http1.response_traits & TRAIT_CONNECT)
		return false;
	response_head_end(talk);
	return true;
}

static __always_inline void rest_of_line_skip(struct message *message, struct side *side,
					      struct window *window, __u64 at)
{
	__u64 end = window_find(window, at, NEEDLE_NEWLINE);

	side->skips_line = end >= window->count;
	side->next_seq = window->seq + (side->skips_line ? window->count : end + 1);
	if (!side->skips_line)
		message_end_line(message);
}

/* One that is too long for the window, or that the segment ends in, will do if it does not matter.
 */
static __always_inline bool line_skim(struct talk *talk, const struct passage *passage,
				      const struct rules *rules, struct window *window,
				      struct span line)
{
	struct message *message =
		window->from_client ? &talk->http1.request : &talk->http1.response;
	struct side *side = window->from_client ? &talk->in : &talk->out;
	const __u8 *text = window->bytes + line.at;
	bool is_whole =
		line.end + 1 < window->count && opens_exactly(window->bytes + line.end, "\r\n");
	bool is_read;

	if (message->phase == PHASE_BETWEEN) {
		is_read = is_whole &&
			  (window->from_client ?
				   !rules->paths.bits_used &&
					   request_line_skim(talk, passage, window, line) :
				   status_line_skim(talk, text));
	} else if (line.at == line.end) {
		side->next_seq += is_whole;
		is_read = is_whole && head_end_skim(talk, window->from_client);
	} else if (name_matters(text)) {
		is_read = is_whole && field_skim(&talk->http1, message, rules, window, line);
	} else {
		__u64 colon = window_find(window, line.at, NEEDLE_COLON);

		if (colon >= line.end || colon >= window->count)
			return false;
		if (!is_whole) {
			message->line = (struct line){ side->next_seq, colon + 1 - line.at };
			message->phase = PHASE_VALUE;
			side->skips_line = true;
			side->next_seq = window->seq + colon + 1;
			return true;
		}
		is_read = true;
	}
	if (is_read)
		side->next_seq = window->seq + line.end + LENGTH_OF("\r\n");
	return is_read;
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

/* False when there is no more that it can do. */
STANDALONE int skim_step(packet_t *packet, struct talk *talk, const struct passage *passage,
			 const struct rules *rules, struct window *window)
{
	struct message *message;
	struct side *side;
	struct span line;

	if (!talk || !passage || !rules || !window)
		return false;
	message = window->from_client ? &talk->http1.request : &talk->http1.response;
	side = window->from_client ? &talk->in : &talk->out;
	if (*(volatile __u32 *)&talk->protocol != PROTOCOL_HTTP1 ||
	    passage_left(passage, side) <= 0)
		return false;

	if (!side->skip_bytes) {
		if (!message_is_skimmable(message, side) ||
		    (side->next_seq - window->seq >= window->count &&
		     !window_fill(window, packet, passage, side)))
			return false;
		line.at = bytes_within(side->next_seq - window->seq, WINDOW_BYTES - 1);
		if (side->skips_line) {
			rest_of_line_skip(message, side, window, line.at);
			window->worked |= side->works;
			return passage_left(passage, side) > 0;
		}
		line.end = window_find(window, line.at, NEEDLE_CONTROL);
		/* It may fit a window of its own. */
		if (line.at && line.end + 1 >= window->count && window->count == WINDOW_BYTES) {
			window->count = 0;
			return true;
		}
		if (!line_skim(talk, passage, rules, window, line))
			return false;
	}
	window->worked |= side->works;
	side_skip(side, passage_left(passage, side));
	return passage_left(passage, side) > 0;
}

__noinline int http1_skim(packet_t *packet, struct talk *talk, const struct passage *passage,
			  const struct rules *rules, bool from_client)
{
	struct window window = { .from_client = from_client };

	for (int steps = 0; steps < STEPS_MAX && skim_step(packet, talk, passage, rules, &window);)
		steps++;
	return window.worked;
}
