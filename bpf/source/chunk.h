/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a source hands to the tracker: some bytes of one direction, and where they belong. */
#pragma once

#include "source/platform.h"

#define DAY_SECONDS 86400

/*
 * The sequence numbers are named from the server's side, so `rcv_nxt` is always the next byte
 * expected from the client. On an outbound connection the source swaps its own socket's numbers.
 */
struct chunk {
	__u64 target;
	__u64 acked_bytes; /* how many of the server's bytes have been acknowledged */
	__u64 received_bytes; /* how many bytes the client sent before this chunk */
	__u64 now_ns;
	__u32 offset; /* where the bytes begin in the source */
	__u32 bytes;
	__u32 seq;
	__u32 ack;
	__u32 rcv_nxt;
	__u32 copied_seq;
	__u32 snd_una;
	__u32 snd_nxt;
	__u32 second_of_day; /* UTC, give or take the leap seconds */
	__u16 packet_bytes; /* the payload size that GSO will split the chunk into, or 0 */
	__u16 stop_ms; /* how long the drain has been letting sessions go; 0 if it is not */
	__u8 depth; /* 0 on the wire, 1 inside TLS */
	__u8 known_protocol; /* set by the user; PROTOCOL_UNKNOWN if it is to be detected */
	bool from_client;
	bool is_incoming; /* TCP has yet to accept the chunk, which may be out of order */
	bool client_spoke_last : 1; /* the client sent the last data before this chunk */
	bool closes : 1; /* the segment has FIN or RST set */
	bool fin_is_waiting : 1; /* the client's FIN is queued behind bytes held by the seal */
	bool takes_turns : 1; /* --protocol request-reply applies */
	bool announces : 1; /* clients are to be told to leave */
	bool gate_is_closed : 1;
	bool is_alert : 1; /* a TLS alert, as which a client says goodbye */
};

/* Where the next bytes in the chunk's direction belong. */
static inline __u32 chunk_expected_seq(const struct chunk *chunk)
{
	return chunk->from_client ? chunk->rcv_nxt : chunk->snd_nxt;
}

static inline bool chunk_is_retransmission(const struct chunk *chunk)
{
	return seq_distance(chunk_expected_seq(chunk), chunk->seq + chunk->bytes) <= 0;
}

/* How much the server had written before `seq`. Unlike `seq`, this never wraps. */
static inline __u64 chunk_written(const struct chunk *chunk, __u32 seq)
{
	return chunk->acked_bytes + seq_distance(chunk->snd_una, seq);
}

/* Copies as many of the chunk's first bytes as fit. Returns false on failure. */
static __always_inline bool chunk_copy_head(source_t *source, const struct chunk *chunk, void *to,
					    __u32 room)
{
	return !source_copy(source, chunk->offset, to, copy_size(chunk->bytes, room));
}

/* If the chunk is shorter than `bytes`, the copy begins with some of the packet's headers. */
static __always_inline bool chunk_copy_tail(source_t *source, const struct chunk *chunk, void *to,
					    __u32 bytes)
{
	return !source_copy(source, chunk->offset + chunk->bytes - bytes, to, bytes);
}
