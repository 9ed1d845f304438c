/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An HPACK encoder and decoder, with no Huffman code, that share nothing with bpf/. */
#pragma once

#include "parser_unit.h"

#define STATIC_ENTRIES 61
#define ENTRY_OVERHEAD_BYTES 32

struct header {
	char name[16];
	char value[400];
};

struct table {
	size_t bytes_max;
	size_t count;
	struct header entries[4096 / ENTRY_OVERHEAD_BYTES + 1]; /* the newest first */
};

static const char *const static_names[STATIC_ENTRIES + 1] = {
	[8] = ":status", [31] = "content-type", [33] = "date", [34] = "etag", [54] = "server",
};

static inline void table_evict(struct table *table)
{
	size_t kept = 0;

	for (size_t bytes = 0; kept < table->count; kept++) {
		bytes += strlen(table->entries[kept].name) + strlen(table->entries[kept].value) +
			 ENTRY_OVERHEAD_BYTES;
		if (bytes > table->bytes_max)
			break;
	}
	table->count = kept;
}

static inline void table_add(struct table *table, const struct header *header)
{
	memmove(table->entries + 1, table->entries, table->count++ * sizeof(*header));
	table->entries[0] = *header;
	table_evict(table);
}

static inline void integer_add(struct bytes *out, __u8 pattern, int bits, size_t value)
{
	size_t most = (1 << bits) - 1;

	bytes_add(out, &(__u8){ pattern | (value < most ? value : most) }, 1);
	if (value < most)
		return;
	for (value -= most; value >= 128; value /= 128)
		bytes_add(out, &(__u8){ value % 128 + 128 }, 1);
	bytes_add(out, &(__u8){ value }, 1);
}

static inline void string_add(struct bytes *out, const char *text)
{
	integer_add(out, 0, 7, strlen(text));
	bytes_add(out, text, strlen(text));
}

/* Picks at random among all the ways in which the header may be written. */
static inline void header_encode(struct bytes *out, struct table *table,
				 const struct header *header, uint64_t *seed)
{
	size_t name = 0, way = random_below(seed, 4);

	for (size_t i = 1; i <= STATIC_ENTRIES; i++)
		if (static_names[i] && !strcmp(static_names[i], header->name) &&
		    random_below(seed, 4))
			name = i;
	for (size_t i = 0; i < table->count; i++) {
		if (strcmp(table->entries[i].name, header->name) || random_below(seed, 3))
			continue;
		name = STATIC_ENTRIES + 1 + i;
		if (!strcmp(table->entries[i].value, header->value))
			return integer_add(out, 0x80, 7, name);
	}
	integer_add(out, way > 1 ? 0x40 : way * 0x10, way > 1 ? 6 : 4, name);
	if (!name)
		string_add(out, header->name);
	string_add(out, header->value);
	if (way > 1)
		table_add(table, header);
}

static inline size_t integer_take(const __u8 **at, int bits)
{
	size_t most = (1 << bits) - 1, value = *(*at)++ & most, scale = 1;

	for (bool goes_on = value == most; goes_on; scale *= 128) {
		goes_on = **at >= 128;
		value += *(*at)++ % 128 * scale;
	}
	return value;
}

static inline void string_take(const __u8 **at, char *text, size_t room)
{
	size_t bytes = integer_take(at, 7);

	assert_true(bytes < room);
	memcpy(text, *at, bytes);
	text[bytes] = 0;
	*at += bytes;
}

/* False if what it has read is a change of the table's size. */
static inline bool header_decode(const __u8 **at, struct table *table, struct header *header)
{
	__u8 first = **at;
	size_t index = integer_take(at, first >= 0x80 ? 7 :
					first >= 0x40 ? 6 :
					first >= 0x20 ? 5 :
							4);

	if (first >= 0x20 && first < 0x40) {
		table->bytes_max = index;
		table_evict(table);
		return false;
	}
	assert_true(index <= STATIC_ENTRIES + table->count);
	if (index > STATIC_ENTRIES)
		*header = table->entries[index - STATIC_ENTRIES - 1];
	else if (index)
		strcpy(header->name, static_names[index]);
	else
		string_take(at, header->name, sizeof(header->name));
	if (first < 0x80)
		string_take(at, header->value, sizeof(header->value));
	if (first >= 0x40 && first < 0x80)
		table_add(table, header);
	return true;
}
