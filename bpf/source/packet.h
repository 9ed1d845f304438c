/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes a chunk of a TCP packet, at a cgroup's ingress or egress. */
#pragma once

#include "maps.h"
#include "source/chunk.h"
#include "source/segment.h"

static __always_inline struct tcp_sock *packet_tcp_sock(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;

	return sk ? bpf_skc_to_tcp_sock(sk) : NULL;
}

/* Not inlined, to keep the caller's stack small. */
static __noinline bool chunk_locate_slowly(struct __sk_buff *skb, struct chunk *chunk)
{
	struct segment segment;

	if (!segment_parse(skb, 0, &segment))
		return false;
	chunk->offset = skb->len - segment.payload_bytes;
	chunk->seq = segment.seq;
	chunk->ack = segment.ack;
	chunk->closes = segment.closes;
	return true;
}

/* `chunk->offset` must be where the TCP header begins. */
static __always_inline void chunk_read_header(struct chunk *chunk, const struct tcphdr *tcp)
{
	chunk->offset += tcp->doff * 4;
	chunk->seq = bpf_ntohl(tcp->seq);
	chunk->ack = bpf_ntohl(tcp->ack_seq);
	chunk->closes = tcp->fin || tcp->rst;
}

/* False if there is no payload. Nearly every packet has linear headers and no IP options. */
static __always_inline bool chunk_locate(struct __sk_buff *skb, struct chunk *chunk)
{
	const struct tcphdr *tcp = segment_plain_header(skb, &chunk->offset);

	if (tcp)
		chunk_read_header(chunk, tcp);
	else if (!chunk_locate_slowly(skb, chunk))
		return false;
	chunk->bytes = skb->len - chunk->offset;
	return skb->len > chunk->offset;
}

/* For a connection that the target accepted. */
static __always_inline void chunk_place_inbound(struct chunk *chunk, const struct tcp_sock *tp)
{
	bool got_fin = tcp_got_fin(((const struct sock_common *)tp)->skc_state);

	chunk->from_client = chunk->is_incoming;
	chunk->acked_bytes = tp->bytes_acked;
	chunk->received_bytes = tp->bytes_received - got_fin;
	chunk->rcv_nxt = tp->rcv_nxt - got_fin;
	chunk->copied_seq = tp->copied_seq;
	chunk->snd_una = tp->snd_una;
	chunk->snd_nxt = tp->snd_nxt;
}

/*
 * For a connection that the target opened, where the target is the client. What it has sent counts
 * as received by the server, and what was acknowledged counts as read.
 */
static __always_inline void chunk_place_outbound(struct chunk *chunk, const struct tcp_sock *tp)
{
	/* The side that connects counts its SYN among the acknowledged bytes. */
	__u64 sent_bytes = tp->bytes_acked - 1 + (tp->snd_nxt - tp->snd_una);

	chunk->from_client = !chunk->is_incoming;
	chunk->acked_bytes = tp->bytes_received;
	chunk->received_bytes = sent_bytes;
	chunk->rcv_nxt = tp->snd_nxt;
	chunk->copied_seq = tp->snd_una;
	chunk->snd_una = chunk->snd_nxt = tp->rcv_nxt;
}
