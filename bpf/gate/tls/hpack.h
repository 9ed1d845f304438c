/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds where the fields of an HPACK block end (RFC 7541), and which of them can be spared. */
#pragma once

#include "gate/tls/record.h"
#include "lib/word.h"

#define HPACK_INDEXED 0x80
#define HPACK_ADDS_ENTRY 0x40
#define HPACK_RESIZES 0x20

#define HPACK_STATIC_DATE 33
#define HPACK_STATIC_SERVER 54

struct field {
	__u32 at;
	__u32 value_at; /* where the value's length begins */
	__u32 end; /* past the record if the field is not all in it, or makes no sense */
	bool adds_entry; /* both sides put it in their dynamic tables */
	bool is_spare;
};

/* `most` has the bits that the first byte gives to the number. */
static __always_inline __u32 integer_read(const struct record *record, __u32 *at, __u8 most)
{
	const __u8 *bytes = record_at(record, (*at)++);

	if ((bytes[0] & most) != most)
		return bytes[0] & most;
	*at += 1;
	if (bytes[1] < 0x80)
		return most + bytes[1];
	/* Only a number that is too large for a record takes more bytes. */
	*at += bytes[2] < 0x80 ? 1 : RECORD_BYTES_MAX;
	return most + (bytes[1] & 0x7f) + (bytes[2] << 7);
}

static __always_inline __u32 string_end(const struct record *record, __u32 at)
{
	__u32 bytes = integer_read(record, &at, 0x7f);

	return at + bytes;
}

/* Each name is given plain and in Huffman's code, after its length. */
static __always_inline bool literal_name_is_spare(const __u8 *name)
{
	return BEGINS(name, "\004date") || BEGINS(name, "\x83\x90\x69\x2f") ||
	       BEGINS(name, "\006server") || BEGINS(name, "\x85\x41\x6c\xee\x5b\x3f");
}

/*
 * Reads the field that follows `field`. A name in the dynamic table is never spare: that table
 * was filled before we attached.
 */
STANDALONE int field_next(const struct record *record, struct field *field)
{
	__u32 at, name;
	__u8 first;

	if (!record || !field)
		return 0;
	at = field->end;
	first = *record_at(record, at);
	*field = (struct field){ .at = at };
	if (first & HPACK_INDEXED ||
	    (first & (HPACK_ADDS_ENTRY | HPACK_RESIZES)) == HPACK_RESIZES) {
		integer_read(record, &at, first & HPACK_INDEXED ? 0x7f : 0x1f);
		field->end = at;
		return 0;
	}

	field->adds_entry = first & HPACK_ADDS_ENTRY;
	name = integer_read(record, &at, field->adds_entry ? 0x3f : 0x0f);
	if (name) {
		field->is_spare = name == HPACK_STATIC_DATE || name == HPACK_STATIC_SERVER;
	} else {
		field->is_spare = literal_name_is_spare(record_at(record, at));
		at = string_end(record, at);
	}
	field->value_at = at;
	field->end = string_end(record, at);
	return 0;
}
