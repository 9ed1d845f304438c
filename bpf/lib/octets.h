/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Searches eight bytes at a time. Here an "octet" is those eight bytes, and a "mark" is the top bit
 * of a byte that matched. Only the first mark is reliable, since a borrow can set later ones.
 */
#pragma once

#include "source/platform.h"

#define EACH_BYTE(value) (0x0101010101010101ULL * (value))

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte must be the lowest");

/* `bytes` must not be on the caller's own stack, where the verifier insists on alignment. */
static __always_inline __u64 octet_at(const void *bytes)
{
#ifdef __bpf__
	/* With memcpy(), clang would load a byte at a time. */
	return *(const __u64 *)bytes;
#else
	__u64 octet;

	memcpy(&octet, bytes, sizeof(octet));
	return octet;
#endif
}

/* Marks the bytes below `limit`. The first such byte is the first to borrow in the subtraction. */
static __always_inline __u64 octet_below(__u64 octet, __u8 limit)
{
	return (octet - EACH_BYTE(limit)) & ~octet & EACH_BYTE(0x80);
}

static __always_inline __u64 octet_matches(__u64 octet, __u8 byte)
{
	return octet_below(octet ^ EACH_BYTE(byte), 1);
}

/* Returns a mask of the bytes before the first mark. */
static __always_inline __u64 octet_before(__u64 marks)
{
	return ((marks & -marks) >> 7) - 1;
}

/* Counts the bytes before the first mark (8 if none), by summing a 1 for each into the top byte. */
static __always_inline __u64 octet_first(__u64 marks)
{
	return (octet_before(marks) & EACH_BYTE(0x01)) * EACH_BYTE(0x01) >> 56;
}

#define STRIDE_BYTES 32

/* Counts the bytes before the first that is below `limit`, in a stride. It has no branch. */
static __always_inline __u64 stride_first_below(const __u8 *bytes, __u8 limit)
{
	__u64 ones = 0, before = ~0ULL;

	for (int at = 0; at < STRIDE_BYTES; at += 8) {
		before = octet_before(octet_below(octet_at(bytes + at), limit)) &
			 ((__s64)before >> 63);
		ones += before & EACH_BYTE(0x01);
	}
	return ones * EACH_BYTE(0x01) >> 56;
}

union opening {
	char text[32];
	__u64 octets[4];
};

/* Whether `bytes` begins with `literal`. The compiler folds the masks into constants. */
static __always_inline bool opens_with(const __u8 *bytes, union opening literal, __u64 length,
				       bool any_case)
{
	__u64 differs = 0;

#ifdef __bpf__
#pragma unroll
#endif
	for (__u64 i = 0; i < 4; i++) {
		__u64 wanted = literal.octets[i],
		      letters = any_case ? (wanted & EACH_BYTE(0x40)) >> 1 : 0;
		__u64 used = length >= 8 * i + 8 ? ~0ULL : (1ULL << 8 * (length % 8)) - 1;

		if (8 * i < length)
			differs |= ((octet_at(bytes + 8 * i) | letters) ^ wanted) & used;
	}
	return !differs;
}

#define opens_exactly(bytes, literal) \
	opens_with(bytes, (union opening){ literal }, sizeof(literal) - 1, false)
/* `literal` must be in lower case. */
#define opens_in_any_case(bytes, literal) \
	opens_with(bytes, (union opening){ literal }, sizeof(literal) - 1, true)
