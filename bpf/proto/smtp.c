// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * SMTP (RFC 5321) with PIPELINING, CHUNKING, AUTH and STARTTLS, and LMTP (RFC 2033). A transaction
 * lasts from MAIL to the reply to its message, or to RSET. No address or text is read. The parts of
 * this parser are in smtp/.
 */
#include "proto/smtp/commands.h"
#include "proto/smtp/replies.h"

#define BARE_COMMAND_BYTES (VERB_BYTES + 2)

static __always_inline __u32 verb_at(const __u8 *bytes)
{
	return big_endian(bytes, VERB_BYTES) | VERB_LOWER_CASE;
}

static __always_inline bool is_own_command(const struct peek *peek)
{
	const __u8 *argument = peek->head + VERB_BYTES + 1;
	__u32 verb = verb_at(peek->head);

	if (verb == VERB_DATA)
		return peek->bytes == BARE_COMMAND_BYTES && peek->head[VERB_BYTES] == '\r';
	if (peek->head[VERB_BYTES] != ' ')
		return false;
	if (verb == VERB_MAIL)
		return verb_at(argument) == VERB('f', 'r', 'o', 'm') && argument[4] == ':';
	if (verb == VERB_RCPT)
		return verb_at(argument - 1) == VERB(' ', 't', 'o', ':');
	if (verb == VERB_BDAT)
		return is_between(argument[0], '0', '9');
	return (verb == VERB_EHLO || verb == VERB_HELO || verb == VERB_LHLO) &&
	       BEGINS(peek->tail + PEEK_TAIL_BYTES - 2, "\r\n");
}

/* FTP and NNTP share the greeting and most codes, so of the replies only 354 counts. */
static __u32 detect(const struct peek *peek)
{
	if (peek->from_client && is_own_command(peek))
		return MATCH_MAY_BE_REQUEST | (peek->client_spoke_last ? 0 : MATCH_JOINS);
	if (peek->from_client || !peek->client_spoke_last || peek->follows_foreign_request)
		return 0;
	return BEGINS(peek->head, "354 ") && BEGINS(peek->tail + PEEK_TAIL_BYTES - 2, "\r\n") ?
		       MATCH_JOINS :
		       0;
}

static bool is_refuted(struct parser *parser, const struct chunk *chunk, __u32 match)
{
	(void)chunk;
	return match & MATCH_DISTINCT && !is_in_message(state_of(parser));
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	(void)rules;
	/* An SMTP server greets first, though not again after STARTTLS. */
	if (parser->from_start && !chunk->depth)
		return PROTOCOL_UNKNOWN;
	if (!chunk->from_client)
		return reply_read(parser, byte);
	return is_in_message(state_of(parser)) ? message_read(parser, byte) :
						 command_read(parser, byte);
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct smtp *smtp = state_of(parser);
	__u32 open = commands_open(smtp);

	owed->responding = open && smtp->server.is_replying;
	owed->arriving = !open && !is_in_message(smtp) && smtp->client.line.bytes;
	owed->requests = open - owed->responding + owed->arriving;
	owed->in_transaction = is_in_transaction(smtp) && !smtp->client.has_left;
	return true;
}

/* A new connection gets its first mail, and a login is not cut short. */
static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct smtp *smtp = state_of(parser);
	bool has_had_mail = smtp->client.message_at || smtp->server.opened_at;

	summary->protocol = PROTOCOL_SMTP;
	summary->is_established = summary->is_exact = smtp->server.answered;
	summary->is_guess = !smtp->server.answered;
	summary->is_session = true;
	summary->may_let_go = !commands_open(smtp) && !smtp->client.line.bytes &&
			      !parser->client.skip_bytes && !is_in_transaction(smtp) &&
			      smtp->server.code != CODE_CHALLENGE && has_had_mail &&
			      !smtp->client.has_left;
}

static enum meaning classify(source_t *source, const struct chunk *chunk, struct delivery_tag *tag)
{
	__u8 line[BARE_COMMAND_BYTES] = {};
	__u32 verb;

	(void)tag;
	if (!chunk->from_client || chunk->bytes > sizeof(line) ||
	    !chunk_copy_head(source, chunk, line, sizeof(line)))
		return MEANS_OTHER;
	verb = verb_at(line);
	if (verb == VERB_QUIT)
		return MEANS_DONE;
	/* Between transactions, a client sends RSET to test a connection that it has kept. */
	return verb == VERB_NOOP || verb == VERB_RSET ? MEANS_HEARTBEAT : MEANS_OTHER;
}

/* NOOP and RSET have the size of QUIT, and pass too. */
static enum meaning classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes)
{
	(void)parser;
	(void)chunk;
	return bytes <= BARE_COMMAND_BYTES ? MEANS_DONE : MEANS_OTHER;
}

DEFINE_PROTOCOL(smtp, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct smtp), .parse = parse, .is_refuted = is_refuted,
		.classify = classify, .classify_record = classify_record);
