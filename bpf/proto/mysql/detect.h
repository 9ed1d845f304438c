/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Recognises MySQL by the look of one chunk. A packet begins with its length, so its first byte may
 * be anything. Every other protocol's chunks therefore come by here, and the tests are strict.
 */
#pragma once

#include "conn/peek.h"
#include "proto/mysql/wire.h"

/* A packet that goes on past its chunk has filled a segment, and none is smaller than this. */
#define SEGMENT_BYTES_MIN 500
#define QUERY_TEXT_BYTES_MIN 5
#define EXECUTE_ITERATIONS_AT 6
#define CLOSE_BYTES 5
#define FETCH_BYTES 9
#define OK_BYTES_MAX 255

#define PAYLOAD(peek) ((peek)->head + PACKET_HEADER_BYTES)

static __always_inline bool is_text(const __u8 *bytes, int count)
{
	__u8 all = 0xff, any = 0;

	/* Of ASCII, this takes white space and all that prints, with no branch for the verifier. */
	for (int i = 0; i < count; i++) {
		all &= bytes[i] + 0x80 - '\t';
		any |= bytes[i];
	}
	return all & ~any & 0x80;
}

static __always_inline bool is_command(const struct peek *peek, __u32 length)
{
	const __u8 *payload = PAYLOAD(peek);

	switch (payload[0]) {
	case COM_QUERY:
	case COM_STMT_PREPARE:
		return length > QUERY_TEXT_BYTES_MIN && is_text(payload + 3, 3) &&
		       (is_text(payload + 1, 2) || BEGINS(payload + 1, "\0\1"));
	case COM_STMT_EXECUTE:
		return little_endian(payload + EXECUTE_ITERATIONS_AT, 4) == 1;
	case COM_STMT_FETCH:
		return length == FETCH_BYTES;
	case COM_STMT_CLOSE:
	case COM_STMT_RESET:
		return length == CLOSE_BYTES;
	case COM_PING:
	case COM_QUIT:
	case COM_RESET_CONNECTION:
		return length == 1;
	case SEMI_SYNC_ACK:
		/* The top of a position in a log is zero, and the name of the log follows. */
		return !little_endian(payload + 6, 3) && is_text(payload + 9, 3);
	default:
		return false;
	}
}

/* The capabilities, a size and a character set are followed by zeros. */
static __always_inline bool is_login(const struct peek *peek, __u32 length)
{
	return is_between(peek->head[3], LOGIN_SEQUENCE, LOGIN_SEQUENCE_IN_TLS) &&
	       length >= LOGIN_BYTES_MIN && little_endian(PAYLOAD(peek), 2) & CLIENT_PROTOCOL_41 &&
	       !little_endian(PAYLOAD(peek) + 9, 3);
}

static __always_inline __u32 client_detect(const struct peek *peek, __u32 length, bool is_whole)
{
	bool goes_on =
		length + PACKET_HEADER_BYTES > peek->bytes && peek->bytes >= SEGMENT_BYTES_MIN;
	const __u8 *payload = PAYLOAD(peek);

	if (peek->is_first && is_whole && is_login(peek, length))
		return MATCH_MAY_BE_REQUEST | MATCH_JOINS;
	if (peek->head[3] || !(is_whole || goes_on) || !is_command(peek, length))
		return 0;
	/* If the client spoke last, the next reply may answer an earlier command. */
	return MATCH_MAY_BE_REQUEST |
	       (peek->client_spoke_last && payload[0] != SEMI_SYNC_ACK ? 0 : MATCH_JOINS);
}

/* The number of columns, and then the first one's definition, or a sign that none is sent. */
static __always_inline bool is_result_set(const struct peek *peek)
{
	const __u8 *head = peek->head;

	if (BEGINS(head, "\1\0\0\1"))
		return BEGINS(head + 7, "\0\2\3def");
	if (!BEGINS(head, "\2\0\0\1") || !head[4])
		return false;
	return head[5] ? BEGINS(head + 8, "\0\2\3def") : BEGINS(head + 8, "\0\2");
}

/* The reply to a COM_STMT_PREPARE begins like an OK packet, and has no flags. */
static __always_inline bool is_verdict(const __u8 *payload, __u32 length)
{
	if (payload[0] == MARKER_ERR)
		return payload[3] == '#' && is_text(payload + 4, 5);
	return payload[0] == MARKER_OK && length >= OK_BYTES_MIN && length <= OK_BYTES_MAX &&
	       length != PREPARE_OK_BYTES && length != PREPARE_OK_BYTES + 1;
}

static __always_inline __u32 server_detect(const struct peek *peek, __u32 length, bool is_whole)
{
	const __u8 *payload = PAYLOAD(peek);
	bool fits;

	if (peek->is_first)
		fits = is_whole && !peek->head[3] && payload[0] == MARKER_GREETING &&
		       is_between(payload[1], '1', '9') && is_text(payload + 2, 3);
	else if (payload[0] == MARKER_OK && length > EVENT_BYTES_MIN && !peek->head[2] &&
		 little_endian(payload + EVENT_SIZE_AT, 2) == length - 1)
		fits = length + PACKET_HEADER_BYTES <= peek->bytes;
	else
		fits = is_result_set(peek) ||
		       (is_whole && peek->head[3] == 1 && peek->client_spoke_last &&
			is_verdict(payload, length));
	return fits ? MATCH_JOINS : 0;
}

static __u32 detect(const struct peek *peek)
{
	__u32 length = little_endian(peek->head, 3);
	bool is_whole = length + PACKET_HEADER_BYTES == peek->bytes;

	if (peek->from_client)
		return client_detect(peek, length, is_whole);
	return server_detect(peek, length, is_whole);
}
