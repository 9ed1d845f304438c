/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Decides on the edit of one record, and keeps the parser's books. The parser has read the whole
 * write by now, as the service gave it, and never sees the edit.
 */
#pragma once

#include "conn/parser.h"
#include "gate/tls/close.h"
#include "gate/tls/goaway.h"
#include "gate/tls/library.h"

/* Returns where the edit that the parser has planned begins, or may begin. 0 if it has none. */
static __always_inline __u64 plan_offset(const struct parser *parser)
{
	const struct announcement *close = &parser->close;

	if (parser->protocol == PROTOCOL_HTTP1)
		return close->in_tls.until_bytes - close->in_tls.line.bytes;
	if (parser->protocol == PROTOCOL_HTTP2 && !parser->has_said_goodbye)
		return close->frame_offset;
	return 0;
}

/*
 * The records of a write come in order, so the next one begins where the last one ended. That may
 * have been in an earlier call, if the write is being retried. Returns false if there is nothing to
 * edit from there on.
 */
static __always_inline bool sealing_begin(struct parser *parser, struct sealing *sealing,
					  __u64 write_offset)
{
	struct announcement *close = &parser->close;
	__u64 end = write_offset + sealing->source_bytes, plan = plan_offset(parser);

	if (close->sealed_bytes < write_offset)
		close->sealed_bytes = write_offset;
	if (close->sealed_bytes >= end)
		return false;
	sealing->source += close->sealed_bytes - write_offset;
	sealing->source_bytes = end - close->sealed_bytes;
	if (plan && plan >= close->sealed_bytes)
		return true;
	close->sealed_bytes = end;
	return false;
}

/* Once a record has gone by unmeasured, the place of the write's later ones is not known. */
static __always_inline void sealing_abandon(struct parser *parser, const struct sealing *sealing,
					    enum unannounced reason)
{
	parser->close.sealed_bytes += sealing->source_bytes;
	parser->close.unannounced = reason;
}

/* True if `record` now has an edit, for library_store() to make and announce_finish() to note. */
static __always_inline bool announce_prepare(struct record *record, const struct sealing *sealing,
					     struct parser *parser)
{
	struct announcement *close = &parser->close;
	enum unannounced obstacle = library_load(record, sealing);

	if (obstacle) {
		sealing_abandon(parser, sealing, obstacle);
		return false;
	}
	record->offset = close->sealed_bytes;
	close->sealed_bytes += record->bytes;
	if (plan_offset(parser) - record->offset >= record->bytes)
		return false;

	close->unannounced = UNANNOUNCED_NO_ROOM;
	if (parser->protocol == PROTOCOL_HTTP1)
		return close_write(record, &close->in_tls);
	return goaway_write(record, &close->frame_offset);
}

static __always_inline void announce_finish(struct parser *parser, enum unannounced obstacle)
{
	struct announcement *close = &parser->close;

	close->unannounced = obstacle;
	if (obstacle)
		return;
	if (parser->protocol == PROTOCOL_HTTP1)
		announcement_note(close, &close->in_tls, close->planned_head);
	else
		parser->has_said_goodbye = true;
	close->sent = true;
}
