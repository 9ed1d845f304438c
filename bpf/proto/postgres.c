// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * PostgreSQL's protocol, versions 3.0 and 3.2. The server ends each reply with ReadyForQuery, which
 * says whether a transaction is open, so no query's text is ever read. The parts of this parser are
 * in postgres/.
 *
 * On a connection met in mid-stream, requests from before the attach may still be open. It stays in
 * doubt until a request has been seen and answered, and again after a reply to one that was not.
 */
#include "proto/postgres/backend.h"
#include "proto/postgres/detect.h"
#include "proto/postgres/frontend.h"
#include "proto/postgres/recall.h"

/* The server takes no message of 1 GB. The first in a direction is held to 16 MB, as in detect().
 */
#define LENGTH_BITS 30
#define FIRST_LENGTH_BITS 24

/* A Close and a Sync; a Bind, an Execute and a Sync. */
#define CLOSE_BYTES_MIN (2 * HEADER_BYTES + 2)
#define EXECUTION_BYTES_MIN (3 * HEADER_BYTES + 13)

enum progress { MESSAGE_GOES_ON, MESSAGE_IS_READ, MESSAGE_IS_INVALID };

static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	(void)predecessor;
	state_of(parser)->server.was_joined = !chunk->from_client;
}

static bool is_refuted(struct parser *parser, const struct chunk *chunk, __u32 match)
{
	(void)parser;
	(void)chunk;
	return match & MATCH_DISTINCT && (match & MATCH_PROTOCOL) != PROTOCOL_POSTGRES;
}

static void message_add(struct message *message, __u8 byte)
{
	__u8 at = message->bytes++;

	if (!at) {
		/* With no type, this byte is the top one of the length, so that is a byte shorter.
		 */
		*message = (struct message){ .type = byte, .bytes = byte == UNTYPED ? 2 : 1 };
	} else if (at < HEADER_BYTES) {
		message->length = message->length << 8 | byte;
	} else {
		message->opening |= (__u32)byte << 8 * (HEADER_BYTES + OPENING_BYTES - 1 - at);
	}
}

/* Reads the header, and the opening if it is needed. The rest of the body is skipped. */
static enum progress message_read(struct parser *parser, bool from_client, __u8 byte)
{
	struct postgres *pg = state_of(parser);
	struct message *message = from_client ? &pg->client.message : &pg->server.message;
	bool has_spoken = from_client ? pg->client.has_spoken : pg->server.has_spoken;
	__u32 left;

	message_add(message, byte);
	if (message->bytes < HEADER_BYTES)
		return MESSAGE_GOES_ON;
	if (message->length < LENGTH_BYTES ||
	    message->length >> (has_spoken ? LENGTH_BITS : FIRST_LENGTH_BITS))
		return MESSAGE_IS_INVALID;

	left = 1 + message->length - message->bytes;
	if (left && message->bytes < HEADER_BYTES + OPENING_BYTES &&
	    (from_client ? frontend_needs_opening(pg) : backend_needs_opening(pg)))
		return MESSAGE_GOES_ON;
	parser_flow(parser, from_client)->skip_bytes = left;
	return MESSAGE_IS_READ;
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	struct postgres *pg = state_of(parser);
	enum progress progress;
	enum protocol next;

	(void)rules;
	parser_flow(parser, chunk->from_client)->is_work = false;
	if (!chunk->from_client && encryption_is_asked(pg))
		return encryption_answer_read(&pg->server, byte);
	progress = message_read(parser, chunk->from_client, byte);
	if (progress != MESSAGE_IS_READ)
		return progress == MESSAGE_GOES_ON ? PROTOCOL_POSTGRES : PROTOCOL_UNKNOWN;

	if (chunk->from_client) {
		next = frontend_read(parser);
		pg->client.message = (struct message){};
	} else {
		next = backend_read(parser, chunk);
		pg->server.message = (struct message){};
	}
	return next;
}

/* A parser that starts at a chunk for the ReadyForQuery at its end skips all that comes before. */
static void chunk_read(source_t *source, struct parser *parser, struct parser_call *call,
		       const struct rules *rules)
{
	struct backend *server = &state_of(parser)->server;
	const struct chunk *chunk = &call->chunk;
	__u8 tail[READY_BYTES];

	if (!chunk->from_client && server->was_joined) {
		server->was_joined = false;
		if (chunk->bytes > READY_BYTES &&
		    chunk_copy_tail(source, chunk, tail, READY_BYTES) && is_ready_for_query(tail))
			parser->server.skip_bytes = chunk->bytes - READY_BYTES;
	}
	read_bytes(source, parser, call, rules, READ_ALL);
}

/* With a Flush and no Sync, the server answers each step, and the transaction stays open. */
static __always_inline void batch_pending(const struct postgres *pg, struct pending *owed)
{
	owed->requests = !pg->server.has_failed && pg->server.steps < pg->client.steps;
	/* Some clients prepare a statement in this way, and may never run it. */
	owed->presumed |= !pg->client.batch_executes;
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct postgres *pg = state_of(parser);
	__u32 open = requests_open(pg);
	__u8 status = pg->server.status;

	owed->is_parked = is_replicating(pg);
	if (owed->is_parked || (pg->client.has_left && !open))
		return true;
	if (!pg->client.from_startup) {
		owed->presumed = !status || pg->server.has_backlog;
		owed->unverified = status && !pg->server.has_answered;
	}
	if (!open && pg->client.steps) {
		batch_pending(pg, owed);
	} else {
		/* In a COPY FROM STDIN, it is the request that goes on. */
		owed->responding = pg->server.is_replying && !(open && pg->server.copies_in);
		owed->requests = open - (open && owed->responding) + encryption_is_asked(pg);
	}
	if (pg->client.message.bytes && !owed->requests && !owed->responding)
		owed->requests = owed->arriving = true;
	owed->in_transaction = !pg->client.has_left &&
			       ((status && status != STATUS_IDLE) || pg->client.batch_executes);
	return true;
}

static __always_inline bool is_between_transactions(const struct parser *parser)
{
	const struct postgres *pg = state_of(parser);

	if (requests_open(pg) || pg->client.steps || pg->client.message.bytes ||
	    parser->client.skip_bytes)
		return false;
	return READ_ONCE(pg->server.status) == STATUS_IDLE && !pg->server.is_replying &&
	       pg->server.has_answered && !pg->server.has_backlog;
}

/* A standby is never let go: commits wait for its reports, and so does the server's shutdown. */
static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct postgres *pg = state_of(parser);

	summary->protocol = PROTOCOL_POSTGRES;
	summary->is_established = pg->client.has_spoken && pg->server.has_spoken;
	summary->is_guess = !summary->is_established && !pg->client.from_startup;
	summary->is_exact = pg->client.from_startup || pg->server.status || is_replicating(pg);
	summary->is_session = true;
	summary->may_let_go = is_between_transactions(parser) && pg->server.has_finished &&
			      !script_is_running(&pg->server.script);
	summary->is_subscriber = pg->server.is_listening || is_replicating(pg);
}

static enum meaning classify(source_t *source, const struct chunk *chunk, struct delivery_tag *tag)
{
	__u8 head[HEADER_BYTES] = {};
	__u32 first_bytes;

	(void)tag;
	if (!chunk->from_client || !chunk_copy_head(source, chunk, head, sizeof(head)))
		return MEANS_OTHER;
	first_bytes = first_message_bytes(head);
	switch (head[0]) {
	case TERMINATE:
	/* These are a standby's reports, or the rest of a COPY that has failed. */
	case COPY_DATA:
	case COPY_DONE:
	case COPY_FAIL:
		return MEANS_DONE;
	/* A Close with only its Sync tidies up after a statement, whose caller still waits. */
	case CLOSE:
		return first_bytes + HEADER_BYTES == chunk->bytes ? MEANS_DONE : MEANS_OTHER;
	default:
		return first_bytes == chunk->bytes && is_ping(head[0], first_bytes - 1) ?
			       MEANS_HEARTBEAT :
			       MEANS_OTHER;
	}
}

/* Terminate is a bare header. A Close with its Sync is shorter than any batch that executes. */
static enum meaning classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes)
{
	bool may_close = state_of(parser)->client.uses_extended_query && bytes >= CLOSE_BYTES_MIN &&
			 bytes < EXECUTION_BYTES_MIN;

	(void)chunk;
	if (bytes <= HEADER_BYTES || may_close)
		return MEANS_DONE;
	return is_ping(QUERY, bytes - 1) ? MEANS_HEARTBEAT : MEANS_OTHER;
}

DEFINE_PROTOCOL(postgres, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct postgres), .begin = begin, .parse = parse,
		.read = chunk_read, .is_refuted = is_refuted, .classify = classify,
		.recall = recall, .classify_record = classify_record);
