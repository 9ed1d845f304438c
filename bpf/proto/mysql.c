// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * MySQL and MariaDB: which commands await a reply, and whether the client is in a transaction. The
 * parts of this parser are in mysql/. It gives up on a compressed connection.
 */
#include "proto/mysql/commands.h"
#include "proto/mysql/detect.h"
#include "proto/mysql/recall.h"
#include "proto/mysql/server.h"

#define QUIT_PACKET "\1\0\0\0\1"
#define PING_PACKET "\1\0\0\0\x0e"
#define CLOSE_PACKET "\5\0\0\0\x19"
#define CLOSE_PACKET_BYTES (PACKET_HEADER_BYTES + CLOSE_BYTES)
#define BARE_PACKET_BYTES (PACKET_HEADER_BYTES + 1)

/* A parser that starts at a reply makes up the command that it did not see. */
static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	struct mysql *mysql = state_of(parser);

	(void)predecessor;
	mysql->preludes = 1;
	if (chunk->from_client)
		return;
	mysql->stage = STAGE_UNPLACED;
	if (!parser->from_start)
		command_add(mysql, KIND_UNSEEN, 0);
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	(void)rules;
	return chunk->from_client ? client_read(parser, chunk, byte) : server_read(parser, byte);
}

/* A chunk that begins and ends with commands that have no reply is taken to hold only those. */
static enum meaning classify(source_t *source, const struct chunk *chunk, struct delivery_tag *tag)
{
	__u8 head[BARE_PACKET_BYTES] = {}, tail[CLOSE_PACKET_BYTES];

	(void)tag;
	if (!chunk->from_client || !chunk_copy_head(source, chunk, head, sizeof(head)) ||
	    !chunk_copy_tail(source, chunk, tail, sizeof(tail)))
		return MEANS_OTHER;
	if (BEGINS(head, PING_PACKET) && chunk->bytes == BARE_PACKET_BYTES)
		return MEANS_HEARTBEAT;
	if (BEGINS(head, QUIT_PACKET))
		return MEANS_DONE;
	if (BEGINS(head, CLOSE_PACKET) &&
	    (BEGINS(tail, CLOSE_PACKET) ||
	     BEGINS(tail + CLOSE_PACKET_BYTES - BARE_PACKET_BYTES, QUIT_PACKET)))
		return MEANS_DONE;
	return MEANS_OTHER;
}

/* A new connection has begun no transaction, though no flags have said so yet. */
static __always_inline bool is_new(const struct parser *parser)
{
	const struct mysql *mysql = state_of(parser);

	return !mysql->answered &&
	       (parser->from_start || (mysql->asked && command_due(mysql).kind == KIND_LOGIN));
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct mysql *mysql = state_of(parser);
	__u32 answered = READ_ONCE(mysql->answered_work);
	__u32 open = READ_ONCE(mysql->asked_work) - answered;
	bool is_begun =
		open && mysql->stage >= STAGE_NEXT_RESULT && kind_is_work(command_due(mysql).kind);

	owed->arriving = !open && mysql->client.bytes;
	owed->requests = open - is_begun + owed->arriving;
	owed->responding = is_begun || (parser->server.is_work && parser->server.skip_bytes);
	owed->is_parked = is_subscribed(mysql);
	/* A client that says goodbye has given up its transaction. */
	if (owed->is_parked || mysql->has_quit)
		return true;
	owed->in_transaction = session_is_mid_work(mysql);
	owed->presumed = mysql->transaction == TRANSACTION_UNKNOWN && !is_new(parser);
	return true;
}

static __always_inline bool client_is_between_commands(const struct parser *parser)
{
	const struct mysql *mysql = state_of(parser);

	return mysql->asked == READ_ONCE(mysql->answered) && !mysql->client.bytes &&
	       !mysql->client.is_continued && !parser->client.skip_bytes &&
	       mysql->files_sent == mysql->files_asked;
}

static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct mysql *mysql = state_of(parser);

	summary->protocol = PROTOCOL_MYSQL;
	summary->is_guess = !mysql->is_proven;
	summary->is_established = summary->is_exact = mysql->is_proven;
	summary->is_session = true;
	summary->is_subscriber = is_subscribed(mysql);
	summary->may_let_go = client_is_between_commands(parser) &&
			      session_is_between_work(mysql) && !script_is_running(&mysql->script);
}

/* A ping has the size of a goodbye, and passes too. */
static enum meaning classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes)
{
	(void)parser;
	(void)chunk;
	return bytes <= BARE_PACKET_BYTES || bytes == CLOSE_PACKET_BYTES ? MEANS_DONE : MEANS_OTHER;
}

DEFINE_PROTOCOL(mysql, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct mysql), .begin = begin, .parse = parse,
		.is_refuted = match_is_distinct, .classify = classify, .recall = recall,
		.classify_record = classify_record);
