/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The numbers of the MySQL protocol, version 4.1 and later, with MariaDB's additions. */
#pragma once

#include "lib/word.h"

/* A packet begins with three bytes of length and a sequence number, which is 0 in a command. */
#define PACKET_HEADER_BYTES 4
/* A payload of this length is continued in the next packet. */
#define PAYLOAD_BYTES_MAX 0xffffff

enum command_code {
	COM_QUIT = 0x01,
	COM_QUERY = 0x03,
	COM_FIELD_LIST = 0x04,
	COM_STATISTICS = 0x09,
	COM_PING = 0x0e,
	COM_CHANGE_USER = 0x11,
	COM_BINLOG_DUMP = 0x12,
	COM_STMT_PREPARE = 0x16,
	COM_STMT_EXECUTE = 0x17,
	COM_STMT_SEND_LONG_DATA = 0x18,
	COM_STMT_CLOSE = 0x19,
	COM_STMT_RESET = 0x1a,
	COM_STMT_FETCH = 0x1c,
	COM_BINLOG_DUMP_GTID = 0x1e,
	COM_RESET_CONNECTION = 0x1f,
	SEMI_SYNC_ACK = 0xef,
	COM_STMT_BULK_EXECUTE = 0xfa,
};

/* The first byte of a server's packet. */
enum marker {
	MARKER_OK = 0x00,
	MARKER_GREETING = 0x0a,
	MARKER_LOCAL_INFILE = 0xfb,
	MARKER_EOF = 0xfe,
	MARKER_ERR = 0xff,
};

#define CLIENT_COMPRESS 0x20
#define CLIENT_PROTOCOL_41 0x200
#define CLIENT_SSL 0x800
#define CLIENT_ZSTD_COMPRESSION_ALGORITHM 0x4000000

#define SERVER_STATUS_IN_TRANS 0x01
#define SERVER_STATUS_AUTOCOMMIT 0x02
#define SERVER_MORE_RESULTS_EXISTS 0x08
#define SERVER_STATUS_CURSOR_EXISTS 0x40
#define SERVER_STATUS_LAST_ROW_SENT 0x80

#define CURSOR_TYPE_READ_ONLY 0x01
#define BINLOG_DUMP_NON_BLOCK 0x01
/* MariaDB takes this id for the statement that was prepared last. */
#define STATEMENT_LATEST 0xffffffff

#define ER_LOCK_DEADLOCK 1213
/* MariaDB sends a progress report as an error with this code. */
#define ER_PROGRESS 0xffff

/* Payload sizes. An OK packet that replaces an EOF is always longer than one. */
#define EOF_BYTES 5
#define OK_BYTES_MIN 7
#define PREPARE_OK_BYTES 12
#define COLUMN_COUNT_BYTES_MAX 4
/* A client asks for TLS with the start of its login, and then sends all of it inside. */
#define LOGIN_SEQUENCE 1
#define LOGIN_SEQUENCE_IN_TLS 2
#define LOGIN_BYTES_MIN 32

/* A binlog event follows an OK marker, and its header repeats its size. */
#define EVENT_SIZE_AT 10
#define EVENT_BYTES_MIN 19

static __always_inline __u32 little_endian(const __u8 *bytes, int count)
{
	__u32 value = 0;

	while (count--)
		value = value << 8 | bytes[count];
	return value;
}

/* The size of the length-encoded integer that begins with `first`. */
static inline __u32 integer_bytes(__u8 first)
{
	if (first < 0xfc)
		return 1;
	return first == 0xfe ? 9 : 3 + (first & 1);
}
