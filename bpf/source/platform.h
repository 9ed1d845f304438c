/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * All that the tracker and the parsers need from their environment. In the kernel the source of
 * their bytes is a packet or, with SOURCE_PLAINTEXT, a buffer that a TLS library was called with.
 * The unit tests and the fuzzers compile the same files as ordinary C.
 *
 * A function that is not static is verified once, on its own, however often it is called. The price
 * is that it must return an int and check its pointers.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __bpf__

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#ifdef SOURCE_PLAINTEXT
#include "source/tls/thread.h"
#else
typedef struct __sk_buff source_t;
#define source_copy bpf_skb_load_bytes
#endif

#define repeat(times, step, context) bpf_loop(times, step, context, 0)

#else

#include <string.h>

typedef const struct source {
	const __u8 *bytes;
	const struct rules *rules;
} source_t;

#define __noinline
#define barrier_var(variable) ((void)(variable))

static inline long source_copy(source_t *source, __u32 offset, void *to, __u32 bytes)
{
	memcpy(to, source->bytes + offset, bytes);
	return 0;
}

static inline void repeat(__u32 times, long (*step)(__u64, void *), void *context)
{
	for (__u32 index = 0; index < times && !step(index, context);)
		index++;
}

#endif

/*
 * Marks a function that is private to its file, but global so that it is verified on its own. When
 * only a protocol's queries are compiled it is static, so that the unused ones are left out.
 */
#if defined(__bpf__) && !defined(PROTOCOL_QUERIES_ONLY)
#define STANDALONE __noinline
#else
#define STANDALONE static inline
#endif

/* For a field that the other direction of the connection may be writing. */
#define READ_ONCE(field) (*(const volatile __typeof__(field) *)&(field))

/* Returns the lesser of the two, in a way that lets the verifier see the bound. */
static inline __u64 bytes_within(__u64 bytes, __u64 most)
{
	barrier_var(bytes);
	if (bytes > most)
		bytes = most;
	barrier_var(bytes);
	return bytes;
}

/* A size for source_copy(). The verifier of Linux 6.1 learns nothing from a test against zero. */
static inline __u64 copy_size(__u64 positive_bytes, __u64 most)
{
	return bytes_within(positive_bytes - 1, most - 1) + 1;
}

/* The signed distance in TCP's sequence space, which wraps. */
static inline __s32 seq_distance(__u32 from, __u32 to)
{
	return (__s32)(to - from);
}
