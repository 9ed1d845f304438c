/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes the edit that the HTTP/1 parser has planned, in the record that has its line. */
#pragma once

#include "conn/announcement.h"
#include "gate/tls/record.h"
#include "lib/word.h"

static __always_inline bool name_is(const __u8 *line, const char *name, __u32 bytes)
{
	__u8 differences = 0;

	/* Setting this bit makes a letter small, and leaves a colon as it is. */
	for (__u32 i = 0; i < bytes; i++)
		differences |= (line[i] | 0x20) ^ name[i];
	return !differences;
}

#define NAME_IS(line, literal) name_is(line, literal, sizeof(literal) - 1)

/* The service may have changed its buffer since the parser read it. */
static __always_inline bool line_is_as_parsed(const struct record *record, __u32 at, __u32 bytes)
{
	const __u8 *line = record_at(record, at), *end = record_at(record, at + bytes);

	if (bytes == 1)
		return at >= MINOR_VERSION_AT &&
		       BEGINS(record_at(record, at - MINOR_VERSION_AT), "HTTP/1.1");
	return (*end == '\r' || *end == '\n') &&
	       (NAME_IS(line, "date:") || NAME_IS(line, "connection:"));
}

/* False unless the line and its ending lie wholly in this record, since the next may fault. */
STANDALONE int close_write(struct record *record, const struct edit *edit)
{
	__u64 at;

	if (!record || !edit)
		return false;
	at = edit->until_bytes - edit->line.bytes - record->offset;
	if (at >= record->bytes || at + edit->line.bytes >= record->bytes ||
	    !line_is_as_parsed(record, at, edit->line.bytes))
		return false;
	for (__u32 index = 0; index < EDIT_BYTES_MAX && index < edit->line.bytes; index++)
		record->copy[record_index(at + index)] = edit_byte(edit, index);
	record->edit_at = at;
	record->edit_bytes = edit->line.bytes;
	return true;
}
