// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * FTP's control connection (RFC 959, 2428 and 4217). A transfer lasts from the command that sets it
 * up, such as PASV, to its final reply. The parts of this parser are in ftp/.
 */
#include "proto/ftp/commands.h"
#include "proto/ftp/replies.h"

/* A longer chunk is more likely a piece of some text than a command or a reply. */
#define JOINED_BYTES_MAX 300

static __always_inline bool is_own_command(const __u8 *head)
{
	__u32 verb = big_endian(head, VERB_BYTES);

	if (head[VERB_BYTES] != ' ' && head[VERB_BYTES] != '\r')
		return false;
	/* POP3 has USER too, and its reply then shows that the guess was wrong. */
	return verb == VERB("USER") || verb == VERB("PASV") || verb == VERB("EPSV") ||
	       verb == VERB("PORT") || verb == VERB("EPRT") || verb == VERB("STOR") ||
	       verb == VERB("RNFR") || BEGINS(head, "AUTH TLS\r") || BEGINS(head, "TYPE I\r") ||
	       BEGINS(head, "TYPE A\r");
}

/* Most of FTP's other codes are SMTP's or NNTP's too. The end of a transfer comes unasked. */
static __always_inline bool is_own_reply(const struct peek *peek)
{
	__u32 code = big_endian(peek->head, CODE_DIGITS + 1);

	if (code == VERB("226 ") || code == VERB("226-"))
		return true;
	return peek->client_spoke_last && (code == VERB("227 ") || code == VERB("229 ") ||
					   code == VERB("150 ") || code == VERB("125 "));
}

static __u32 detect(const struct peek *peek)
{
	if (peek->bytes > JOINED_BYTES_MAX || !BEGINS(peek->tail + PEEK_TAIL_BYTES - 2, "\r\n"))
		return 0;
	if (!peek->from_client)
		return !peek->is_first && is_own_reply(peek) ? MATCH_JOINS : 0;
	if (!is_own_command(peek->head))
		return 0;
	return MATCH_MAY_BE_REQUEST | (peek->client_spoke_last ? 0 : MATCH_JOINS);
}

/* A parser that starts at a reply makes up the command that it did not see. */
static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	struct ftp *ftp = state_of(parser);

	(void)predecessor;
	/*
	 * The server greets first, though not again after AUTH TLS. Otherwise, bytes that go only
	 * one way are a file being transferred.
	 */
	ftp->is_one_way =
		chunk->from_client ? parser->from_start && !chunk->depth : !chunk->received_bytes;
	if (!chunk->from_client)
		command_add(ftp, KIND_UNSEEN);
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	(void)rules;
	if (state_of(parser)->is_one_way)
		return PROTOCOL_UNKNOWN;
	return chunk->from_client ? command_read(parser, byte) : reply_read(parser, byte);
}

static enum meaning classify(source_t *source, const struct chunk *chunk, struct delivery_tag *tag)
{
	__u8 line[VERB_BYTES + 2];
	__u32 verb;

	(void)tag;
	if (!chunk->from_client || chunk->bytes != sizeof(line) ||
	    !chunk_copy_head(source, chunk, line, sizeof(line)))
		return MEANS_OTHER;
	verb = big_endian(line, VERB_BYTES) & ~VERB("    ");
	if (verb == VERB("QUIT"))
		return MEANS_DONE;
	return verb == VERB("NOOP") ? MEANS_HEARTBEAT : MEANS_OTHER;
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct ftp *ftp = state_of(parser);
	__u32 answered = READ_ONCE(ftp->answered_work);
	__u32 open = READ_ONCE(ftp->asked_work) - answered;

	owed->arriving = !open && ftp->verb_bytes;
	owed->requests = open + owed->arriving;
	owed->in_transaction = ftp->phase > PHASE_IDLE;
	owed->presumed = ftp->phase == PHASE_UNKNOWN;
	return true;
}

static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct ftp *ftp = state_of(parser);
	bool is_answered = ftp->asked == READ_ONCE(ftp->answered);

	summary->protocol = PROTOCOL_FTP;
	summary->is_guess = !ftp->is_proven;
	summary->is_established = summary->is_exact = ftp->is_proven;
	summary->is_session = true;
	summary->may_let_go = is_answered && !ftp->verb_bytes && ftp->phase == PHASE_IDLE &&
			      (!ftp->preludes || ftp->preludes == PRELUDES_MAX);
	/* The server listens before it answers a PASV, so an outstanding command counts too. */
	summary->needs_data_port = !is_answered || ftp->phase != PHASE_IDLE;
}

/* QUIT has the size of PASV, which begins a transfer, so it is held back too. */
static enum meaning classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes)
{
	(void)parser;
	(void)chunk;
	(void)bytes;
	return MEANS_OTHER;
}

DEFINE_PROTOCOL(ftp, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct ftp), .begin = begin, .parse = parse,
		.is_refuted = match_is_distinct, .classify = classify,
		.classify_record = classify_record);
