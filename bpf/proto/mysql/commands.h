/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads what a MySQL client sends. Of a query, it reads only the first word. */
#pragma once

#include "proto/mysql/state.h"

/* A query whose first word has not ended by here is an ordinary statement. */
#define COMMAND_HEAD_BYTES 32

#define VERB_IS(verb, literal) BEGINS((const __u8 *)&(verb), literal)

static enum kind query_kind(__u64 verb)
{
	if (VERB_IS(verb, "commit") || VERB_IS(verb, "rollback"))
		return KIND_COMMIT;
	if (VERB_IS(verb, "set ") || VERB_IS(verb, "use ") || VERB_IS(verb, "show ") ||
	    VERB_IS(verb, "select @"))
		return KIND_PRELUDE;
	if (VERB_IS(verb, "call "))
		return KIND_CALL;
	if (VERB_IS(verb, "lock tab"))
		return KIND_LOCK;
	return VERB_IS(verb, "unlock t") ? KIND_UNLOCK : KIND_STATEMENT;
}

/* A dump asks how each table was made, and writes comments that only the server executes. */
static bool query_is_script_step(__u64 verb)
{
	return VERB_IS(verb, "show cre") || VERB_IS(verb, "/*!") || VERB_IS(verb, "alter ");
}

/* An execution and a binlog dump both have their flags after a number of four bytes. */
static enum kind command_kind(__u8 code, __u64 argument)
{
	switch (code) {
	case COM_QUERY:
		return query_kind(argument);
	case COM_STMT_EXECUTE:
		if (!(argument >> 32 & CURSOR_TYPE_READ_ONLY))
			return KIND_STATEMENT;
		return (__u32)argument == STATEMENT_LATEST ? KIND_UNSEEN : KIND_CURSOR;
	case COM_STMT_BULK_EXECUTE:
		return KIND_STATEMENT;
	case COM_STMT_PREPARE:
		return KIND_PREPARE;
	case COM_STMT_FETCH:
		return KIND_FETCH;
	case COM_PING:
		return KIND_PING;
	case COM_STATISTICS:
		return KIND_STATISTICS;
	case COM_CHANGE_USER:
		return KIND_LOGIN;
	case COM_RESET_CONNECTION:
		return KIND_RESET;
	case COM_FIELD_LIST:
		return KIND_LIST;
	case COM_BINLOG_DUMP:
		return argument >> 32 & BINLOG_DUMP_NON_BLOCK ? KIND_LIST : KIND_SUBSCRIBE;
	case COM_BINLOG_DUMP_GTID:
		return argument & BINLOG_DUMP_NON_BLOCK ? KIND_LIST : KIND_SUBSCRIBE;
	default:
		return KIND_PRELUDE;
	}
}

/* Closing a statement has no reply, so the client's direction keeps its own view of the cursors. */
static void cursors_note(struct mysql *mysql, enum kind kind)
{
	__u16 slot = 1 << mysql->argument % CURSOR_SLOTS;

	if (kind == KIND_CURSOR || kind == KIND_FETCH)
		mysql->cursors_wanted |= slot;
	else if (mysql->code == COM_STMT_CLOSE || mysql->code == COM_STMT_RESET)
		mysql->cursors_wanted &= ~slot;
}

/* Returns false if the command is not one that the parser can follow. */
STANDALONE int command_take(struct parser *parser)
{
	struct mysql *mysql;
	enum kind kind;

	if (!parser)
		return false;
	mysql = state_of(parser);
	kind = command_kind(mysql->code, mysql->argument);
	cursors_note(mysql, kind);
	mysql->has_long_data = mysql->code == COM_STMT_SEND_LONG_DATA;
	mysql->has_quit = mysql->code == COM_QUIT;
	parser->client.is_work = mysql->has_long_data;

	if (mysql->has_quit)
		return true;
	/* A parser that starts at a replica's acknowledgement makes up its subscription. */
	if (mysql->code == SEMI_SYNC_ACK)
		return mysql->asked ? is_subscribed(mysql) : command_add(mysql, KIND_SUBSCRIBE, 0);
	if (is_subscribed(mysql))
		return false;
	if (mysql->has_long_data || mysql->code == COM_STMT_CLOSE)
		return true;
	if (!is_between(mysql->code, COM_QUIT, COM_RESET_CONNECTION) &&
	    mysql->code != COM_STMT_BULK_EXECUTE)
		return false;
	parser->client.is_work = kind_is_activity(kind);
	return command_add(mysql, kind, mysql->argument);
}

/* The answer to the greeting begins with the client's capabilities. */
static enum protocol login_take(struct mysql *mysql)
{
	__u32 capabilities = mysql->argument << 8 | mysql->code;

	if (mysql->client.length < LOGIN_BYTES_MIN || !(capabilities & CLIENT_PROTOCOL_41))
		return PROTOCOL_UNKNOWN;
	if (mysql->client.sequence == LOGIN_SEQUENCE && capabilities & CLIENT_SSL)
		return PROTOCOL_ENCRYPTED;
	if (mysql->client.sequence == LOGIN_SEQUENCE_IN_TLS && !(capabilities & CLIENT_SSL))
		return PROTOCOL_UNKNOWN;
	mysql->compresses = capabilities & (CLIENT_COMPRESS | CLIENT_ZSTD_COMPRESSION_ALGORITHM);
	command_add(mysql, KIND_LOGIN, 0);
	return PROTOCOL_MYSQL;
}

/* Only the payload of a command, or of the first packet of all, has to be read. */
static enum protocol client_header_end(struct parser *parser)
{
	struct mysql *mysql = state_of(parser);
	struct packet_reader *reader = &mysql->client;

	if (mysql->files_sent != READ_ONCE(mysql->files_asked)) {
		mysql->files_sent += !reader->length && !reader->is_continued;
		parser->client.is_work = true;
	} else if (reader->is_continued) {
		parser->client.is_work = true;
	} else if (!reader->sequence ||
		   (reader->sequence <= LOGIN_SEQUENCE_IN_TLS && !mysql->asked)) {
		return reader->length ? PROTOCOL_MYSQL : PROTOCOL_UNKNOWN;
	} else if (mysql->asked == mysql->answered || command_due(mysql).kind != KIND_LOGIN) {
		return PROTOCOL_UNKNOWN;
	}
	packet_leave(reader, &parser->client);
	return PROTOCOL_MYSQL;
}

/* The two bytes that MySQL 8 puts before a query with no attributes pass for white space. */
static void argument_add(struct mysql *mysql, __u8 byte)
{
	if (mysql->code == COM_QUERY && !mysql->client.sequence) {
		if (byte <= ' ' && !mysql->argument_bytes)
			return;
		byte = byte <= ' ' ? ' ' : lower_case(byte);
	}
	mysql->argument |= (__u64)byte << 8 * mysql->argument_bytes++;
}

static enum protocol client_read(struct parser *parser, const struct chunk *chunk, __u8 byte)
{
	struct mysql *mysql = state_of(parser);
	struct packet_reader *reader = &mysql->client;

	parser->client.is_work = false;
	if (reader->bytes < PACKET_HEADER_BYTES)
		return header_read(reader, byte) ? client_header_end(parser) : PROTOCOL_MYSQL;

	if (reader->bytes++ == PACKET_HEADER_BYTES) {
		mysql->code = byte;
		mysql->argument = mysql->argument_bytes = 0;
	} else {
		argument_add(mysql, byte);
	}
	if (payload_read_bytes(reader) < reader->length && reader->bytes < COMMAND_HEAD_BYTES &&
	    mysql->argument_bytes < sizeof(mysql->argument))
		return PROTOCOL_MYSQL;

	packet_leave(reader, &parser->client);
	if (reader->sequence)
		return login_take(mysql);
	script_note(&mysql->script, chunk,
		    mysql->code == COM_QUERY && query_is_script_step(mysql->argument));
	return command_take(parser) ? PROTOCOL_MYSQL : PROTOCOL_UNKNOWN;
}
