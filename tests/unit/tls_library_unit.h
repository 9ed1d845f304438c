/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Plays a TLS library's part around gate/tls/: it copies a write into records, and shows each. */
#pragma once

#include "parser_unit.h"

#include "gate/tls/announce.h"

#define NID_RC4 5
#define NID_AES_128_CBC 419

/* How a library lays a record out for its cipher. */
struct layout {
	__u32 nid; /* 0 for Go */
	__u32 before;
	__u32 after; /* if this is 1, it is TLS 1.3's type */
	bool copies;
	bool has_stack_arguments;
};

static const struct layout openssl_1_3 = { NID_AES_128_GCM, 0, 1, true, false };
static const struct layout openssl_gcm = { NID_AES_128_GCM, 8, 16, true, false };
static const struct layout openssl_chacha = { NID_CHACHA20_POLY1305, 0, 16, true, false };
static const struct layout go_1_3 = { 0, 0, 1, true, true };
static const struct layout go_1_2 = { 0, 8, 0, false, true };
static const struct layout *const editable[] = { &openssl_1_3, &openssl_gcm, &openssl_chacha,
						 &go_1_3, &go_1_2 };

/* Write number N stops after `stops_at[N] - 1` bytes, unless that is 0. */
static struct faults {
	unsigned int writes;
	size_t stops_at[3];
} faults;

bool memory_read(void *to, __u64 address, __u64 bytes)
{
	memcpy(to, (void *)address, bytes);
	return true;
}

bool memory_write(__u64 address, const void *from, __u64 bytes)
{
	size_t stop = faults.writes < 3 ? faults.stops_at[faults.writes] : 0;

	faults.writes++;
	memcpy((void *)address, from, stop && stop - 1 < bytes ? stop - 1 : bytes);
	return !stop || stop - 1 >= bytes;
}

/* Does what gate/tls.bpf.c does, once that has read the registers. */
static inline void probe_fire(struct parser *parser, struct sealing sealing, __u64 write_offset)
{
	static struct record record;

	if (sealing_has_data_header(&sealing) && sealing_begin(parser, &sealing, write_offset) &&
	    announce_prepare(&record, &sealing, parser))
		announce_finish(parser, library_store(&record, &sealing));
}

/* The service's latest write. */
struct write {
	const char *buffer;
	size_t bytes;
	__u64 offset;
};

static inline struct write write_begin(struct conversation *c, const char *buffer, size_t bytes)
{
	struct write write = { buffer, bytes, c->said_bytes };

	conversation_pass(c, false, buffer, bytes);
	return write;
}

/* Makes a record of `plaintext`, and adds to `wire` what the cipher then reads. */
static inline void record_send(struct conversation *c, const struct layout *layout,
			       const struct write *write, const char *plaintext, size_t bytes,
			       struct bytes *wire)
{
	size_t room = layout->before + bytes + layout->after;
	AUTO_FREE char *record = calloc(1, TLS_RECORD_HEADER_BYTES + room);
	char *body = record + TLS_RECORD_HEADER_BYTES, *place = body + layout->before;
	const __u32 *cipher = &layout->nid;
	const char *argument = layout->copies ? place : plaintext;
	struct sealing sealing = {
		.source = (__u64)write->buffer,
		.source_bytes = write->bytes,
		.header = (__u64)record,
		.context = layout->nid ? (__u64)&cipher : 0,
		.input = (__u64)(layout->nid && layout->copies ? body : argument),
		.input_bytes = layout->nid ? room : room - layout->before,
		.output = (__u64)(layout->nid ? body : place),
		.output_bytes = room - layout->before,
		.input_argument = layout->has_stack_arguments ? (__u64)&argument : 0,
	};

	memcpy(record, "\x17\x03\x03", 3);
	if (layout->copies)
		memcpy(place, plaintext, bytes);
	if (layout->after == 1)
		place[bytes] = TLS_DATA;
	probe_fire(&c->parser, sealing, write->offset);
	bytes_add(wire, argument, bytes);
}

/* One whole write. The service's buffer must come through it unchanged. */
static inline void write_send(struct conversation *c, const struct layout *layout,
			      const char *plaintext, size_t bytes, size_t record_bytes,
			      struct bytes *wire)
{
	AUTO_FREE char *buffer = memcpy(malloc(bytes), plaintext, bytes);
	struct write write = write_begin(c, buffer, bytes);

	for (size_t at = 0; at < bytes; at += record_bytes)
		record_send(c, layout, &write, buffer + at,
			    bytes - at < record_bytes ? bytes - at : record_bytes, wire);
	assert_memory_equal(buffer, plaintext, bytes);
}
