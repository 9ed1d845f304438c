/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The head and the body of an HTTP/1 message: what requests and responses share. */
#pragma once

#include "conn/parser.h"
#include "lib/word.h"

/* The phases from PHASE_FIRST_WORD to PHASE_VALUE are in the head. lines.h reads the start line. */
enum message_phase {
	PHASE_BETWEEN, /* between messages, or in a body that is being skipped */
	PHASE_FIRST_WORD,
	PHASE_SECOND_WORD,
	PHASE_QUERY,
	PHASE_THIRD_WORD,
	PHASE_NAME,
	PHASE_VALUE,

	PHASE_CHUNK_SIZE,
	PHASE_CHUNK_END,
	PHASE_TRAILER,
};

enum header_field {
	FIELD_OTHER,
	FIELD_LENGTH,
	FIELD_CODING,
	FIELD_CONNECTION,
	FIELD_DATE,
	FIELD_TYPE,
	FIELD_UPGRADE,
	FIELD_AGENT,
};

enum message_event { MESSAGE_GOES_ON, MESSAGE_MALFORMED, MESSAGE_HEAD_ENDS };

struct message {
	struct word word;
	__u64 number; /* the number being read */
	__u64 length;
	struct line line; /* the header line being read */
	struct line keep_alive;
	struct line date;
	__u32 date_second; /* the Date header's time, in seconds since midnight */
	__u8 phase;
	__u8 field;
	bool has_length;
	bool is_coded; /* the message has a Transfer-Encoding */
	bool is_chunked;
	bool says_keep_alive; /* the line being read is `Connection: keep-alive` */
	bool closes;
	bool is_event_stream;
	bool is_lines; /* the body is a sequence of JSON texts, or may be one */
	bool offers_h2c;
	bool offers_websocket;
};

static inline bool message_in_head(const struct message *message)
{
	return message->phase != PHASE_BETWEEN && message->phase <= PHASE_VALUE;
}

static inline bool message_is_under_way(const struct message *message, const struct flow *flow)
{
	return flow->skip_bytes || message->phase != PHASE_BETWEEN;
}

static inline void message_enter(struct message *message, enum message_phase phase)
{
	message->phase = phase;
	message->word = (struct word){};
	message->number = 0;
}

static inline void message_end_line(struct message *message)
{
	if (message->says_keep_alive)
		message->keep_alive = message->line;
	else if (message->field == FIELD_DATE)
		message->date = message->line;
	message->line = (struct line){};
	message->says_keep_alive = false;
	message->field = FIELD_OTHER;
	message->phase = PHASE_NAME;
}

/* `text` is a time such as "12:00:00". */
static __always_inline __u32 second_of_day(const char *text)
{
	__u32 seconds = 0;

	for (int at = 0; at < 9; at += 3)
		seconds = seconds * 60 + (text[at] & 0xf) * 10 + (text[at + 1] & 0xf);
	return seconds;
}

/* Call this at the end of the head. Returns false if the head does not say where the body ends. */
static inline bool message_begin_body(struct message *message, struct flow *flow)
{
	message_enter(message, message->is_chunked ? PHASE_CHUNK_SIZE : PHASE_BETWEEN);
	if (!message->is_coded)
		flow->skip_bytes = message->length;
	return message->is_coded ? message->is_chunked : message->has_length;
}
