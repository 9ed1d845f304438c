/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The plaintext of one TLS record, copied out of the process to be checked and edited. */
#pragma once

#include "abi/unannounced.h"
#include "gate/tls/memory.h"

#define RECORD_BYTES_MAX 16384

struct record {
	__u64 address; /* of the bytes that the cipher is about to read */
	__u64 offset; /* where they belong in all that the server has written */
	__u32 bytes;
	__u32 edit_at;
	__u32 edit_bytes;
	bool differs;

	/* The verifier adds the greatest position to the greatest size, hence the double room. */
	__u8 original[2 * RECORD_BYTES_MAX] __attribute__((aligned(8))); /* from the service */
	__u8 copy[2 * RECORD_BYTES_MAX]; /* from the library; the edit is made here first */
};

static __always_inline __u64 record_index(__u64 at)
{
	barrier_var(at);
	return at % RECORD_BYTES_MAX;
}

/* What lies past the record's end is of no use, but may be read. */
static __always_inline const __u8 *record_at(const struct record *record, __u32 at)
{
	return record->original + record_index(at);
}

static inline long compare_step(__u64 index, void *context)
{
	struct record *record = *(struct record **)context;
	__u64 at = record_index(index * sizeof(__u64));

	record->differs = *(__u64 *)(record->original + at) != *(__u64 *)(record->copy + at);
	return record->differs;
}

/* Reads the library's bytes. True if every one of them equals the original. */
STANDALONE int record_is_original(struct record *record)
{
	__u64 bytes;

	if (!record)
		return false;
	bytes = copy_size(record->bytes, RECORD_BYTES_MAX);
	if (!memory_read(record->copy, record->address, bytes))
		return false;
	for (__u64 past = 0; past < sizeof(__u64); past++)
		record->original[bytes + past] = record->copy[bytes + past] = 0;
	repeat((bytes + sizeof(__u64) - 1) / sizeof(__u64), compare_step, &record);
	return !record->differs;
}

/* True if the `bytes` at `address` are a copy of those at `original`. */
static __always_inline bool record_load(struct record *record, __u64 address, __u64 original,
					__u64 bytes)
{
	if (bytes - 1 >= RECORD_BYTES_MAX)
		return false;
	record->address = address;
	record->bytes = bytes;
	return memory_read(record->original, original, copy_size(bytes, RECORD_BYTES_MAX)) &&
	       record_is_original(record);
}

static __always_inline bool record_write(const struct record *record, const __u8 *text)
{
	__u64 at = record_index(record->edit_at);

	return memory_write(record->address + at, text + at,
			    copy_size(record->edit_bytes, RECORD_BYTES_MAX));
}

/*
 * Puts the edit into the library's copy, whole or not at all. Returns an enum unannounced.
 *
 * A write stops at a page that is absent or awaits a copy on write, so the first write changes
 * nothing and only shows that the second can finish. If that one faults all the same, the third
 * gets as far as it did.
 */
STANDALONE int record_store(struct record *record)
{
	if (!record || !record_write(record, record->original))
		return UNANNOUNCED_FAULT;
	if (record_write(record, record->copy))
		return UNANNOUNCED_NOT;
	record_write(record, record->original);
	return record_is_original(record) ? UNANNOUNCED_FAULT : UNANNOUNCED_TORN;
}
