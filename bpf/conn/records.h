/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Notes what the sizes of a client's TLS records say, while their plaintext is not known. */
#pragma once

#include "abi/multiplex.h"
#include "conn/parser.h"
#include "conn/sizes.h"
#include "lib/tls_record.h"

#define SETTINGS_ACK_RECORD_BYTES (9 + TLS_1_3_OVERHEAD_BYTES)

static __always_inline bool parser_sees_only_records(const struct parser *parser)
{
	return parser && !parser->depth &&
	       (parser->protocol == PROTOCOL_TLS || parser_looks_encrypted(parser));
}

/*
 * Every HTTP/2 client acknowledges the server's settings, and later its pings and its data. No turn
 * of an HTTP/1 client begins with so short a record, though the body of a request may be one. The
 * first acknowledgement may follow the preface in one turn, so its size counts anywhere.
 */
STANDALONE int records_note(source_t *source, struct multiplex *multiplex,
			    const struct chunk *chunk)
{
	__u8 head[TLS_RECORD_HEADER_BYTES] = {};

	if (!multiplex || !chunk)
		return 0;
	if (!is_control_record_size(chunk->bytes))
		multiplex->asked_ns = chunk->now_ns;
	if (!multiplex->has_sent_control &&
	    (!chunk->client_spoke_last || chunk->bytes == SETTINGS_ACK_RECORD_BYTES) &&
	    chunk_copy_head(source, chunk, head, sizeof(head)))
		multiplex->has_sent_control = is_control_record_size(tls_data_record_bytes(head));
	return 0;
}
