// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The opening of a TLS connection, up to the first reply, so that neither a handshake nor a ticket
 * is taken for work. From TLS 1.3 on, every record after the hellos claims to be data, so only
 * their sizes and their order tell them apart.
 */
#include "conn/protocol.h"
#include "lib/tls_record.h"
#include "lib/word.h"

#define HEADER_BYTES 5

#define FINISHED_1_2_BYTES_MAX 96
/* A certificate and its signature may come before the client's Finished. */
#define CLIENT_PROOF_RECORDS 2
#define TICKETS_MAX 4
#define TICKET_BYTES_MIN 50
#define TICKET_BYTES_MAX 4096
#define TICKET_DELAY_USUAL_NS 20000000ULL
#define TICKET_DELAY_MAX_NS 1000000000ULL

struct record_reader {
	__u16 length;
	__u8 type;
	__u8 previous_type;
	__u8 bytes; /* how much of the header has been read */
};

struct tls {
	/* The client's direction writes these. */
	struct record_reader client;
	bool is_1_2; /* TLS 1.2 or older, where handshake records are labelled as such */
	bool client_finished; /* assumed from the client's first encrypted record on */
	bool finished_seen;
	bool asked_late; /* the request came well after Finished was read, so no ticket is due */
	__u32 requests; /* the client's data records after its Finished */
	__u32 request_seq;
	__u64 finished_ns;

	/* The server's direction writes these. */
	struct record_reader server;
	bool has_answered_hello;
	bool ticket_came_early;

	__u8 tickets;
	__u16 last_length;
	__u32 doubted_requests; /* `requests` at a ticket that may have been their reply */
	__u64 last_ns;
};

DEFINE_STATE(struct tls);

/* A Finished record has 21 bytes around a SHA-256 or a SHA-384. Java pads it with 16 more. */
static bool is_finished_sized(__u16 length)
{
	return length == 53 || length == 69 || length == 85;
}

static enum protocol client_record(struct parser *parser, const struct chunk *chunk)
{
	struct tls *tls = state_of(parser);
	const struct record_reader *record = &tls->client;

	parser->client.is_work = false;
	if (record->type == TLS_HANDSHAKE && record->previous_type == TLS_CHANGE_CIPHER &&
	    record->length <= FINISHED_1_2_BYTES_MAX)
		tls->is_1_2 = tls->client_finished = tls->finished_seen = true;
	if (record->type != TLS_DATA)
		return PROTOCOL_TLS;
	/* This is early data, and its reply may be anywhere in the server's first flight. */
	if (!tls->has_answered_hello)
		return PROTOCOL_UNKNOWN;

	if (!tls->client_finished || (!tls->finished_seen && is_finished_sized(record->length) &&
				      tls->requests < CLIENT_PROOF_RECORDS)) {
		tls->finished_seen = is_finished_sized(record->length);
		tls->finished_ns = chunk->now_ns;
		tls->client_finished = true;
		tls->requests = 0;
		return PROTOCOL_TLS;
	}
	if (!tls->requests++) {
		tls->request_seq = parser->client.next_seq + 1 - HEADER_BYTES;
		tls->asked_late = seq_distance(tls->request_seq, chunk->copied_seq) >= 0 &&
				  chunk->now_ns - tls->finished_ns > TICKET_DELAY_USUAL_NS;
	}
	parser->client.is_work = true;
	return PROTOCOL_TLS;
}

/*
 * Once it has read Finished, OpenSSL sends two tickets of one size, and Java sends one. Go sends
 * its ticket before that.
 */
static bool is_ticket(struct tls *tls, const struct chunk *chunk, __u16 length)
{
	bool is_asked = tls->requests && seq_distance(tls->request_seq, chunk->copied_seq) > 0;
	bool is_timely = chunk->now_ns - tls->finished_ns < TICKET_DELAY_MAX_NS;
	bool is_twin = tls->tickets == 1 && length == tls->last_length;
	bool asked_again = tls->doubted_requests && tls->doubted_requests != tls->requests;

	tls->doubted_requests = 0;
	if (tls->tickets == TICKETS_MAX)
		return false;
	/* A greeting, such as HTTP/2's settings, answers nothing either. */
	if (!is_asked)
		return true;
	if (tls->is_1_2 || asked_again || !is_timely)
		return false;
	if (is_twin && chunk->now_ns - tls->last_ns <= TICKET_DELAY_USUAL_NS)
		return true;
	if (is_twin || (!tls->tickets && !tls->ticket_came_early && !tls->asked_late &&
			length >= TICKET_BYTES_MIN && length <= TICKET_BYTES_MAX))
		tls->doubted_requests = tls->requests;
	return tls->doubted_requests;
}

static enum protocol server_record(struct parser *parser, const struct chunk *chunk)
{
	struct tls *tls = state_of(parser);
	__u16 length = tls->server.length;

	tls->has_answered_hello = true;
	if (tls->server.type != TLS_DATA)
		return PROTOCOL_TLS;

	if (!tls->client_finished) {
		tls->ticket_came_early =
			is_finished_sized(tls->last_length) && !is_finished_sized(length);
	} else if (is_ticket(tls, chunk, length)) {
		tls->tickets++;
	} else {
		parser->replies++;
		return PROTOCOL_ENCRYPTED;
	}
	tls->last_length = length;
	tls->last_ns = chunk->now_ns;
	return PROTOCOL_TLS;
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	struct tls *tls = state_of(parser);
	struct record_reader *record = chunk->from_client ? &tls->client : &tls->server;

	(void)rules;
	switch (record->bytes++) {
	case 0:
		record->previous_type = record->type;
		record->type = byte;
		return is_between(byte, TLS_CHANGE_CIPHER, TLS_DATA) ? PROTOCOL_TLS :
								       PROTOCOL_UNKNOWN;
	case 1:
		return byte == TLS_MAJOR_VERSION ? PROTOCOL_TLS : PROTOCOL_UNKNOWN;
	case HEADER_BYTES - 1:
		record->length = record->length << 8 | byte;
		record->bytes = 0;
		parser_flow(parser, chunk->from_client)->skip_bytes = record->length;
		if (chunk->from_client)
			return client_record(parser, chunk);
		return server_record(parser, chunk);
	default:
		record->length = byte;
		return PROTOCOL_TLS;
	}
}

static __u32 detect(const struct peek *peek)
{
	if (peek->head[0] == TLS_HANDSHAKE)
		return peek->is_first ? MATCH_JOINS : 0;
	return peek->head[1] == TLS_MAJOR_VERSION ? MATCH_ENCRYPTED : 0;
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct tls *tls = state_of(parser);

	owed->presumed = tls->requests && tls->requests == tls->doubted_requests;
	owed->requests = tls->requests && !owed->presumed;
	return true;
}

static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	summary->protocol = PROTOCOL_TLS;
	summary->is_established = state_of(parser)->has_answered_hello;
}

DEFINE_PROTOCOL(tls, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct tls), .parse = parse);
