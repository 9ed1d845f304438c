/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tracks a connection that the target opened, where the target is the client. */
#pragma once

#include "conn/publish.h"
#include "conn/tracker.h"
#include "gate/consumer.h"
#include "source/packet.h"

/* Before the first chunk, only TCP's timestamps tell. Sending has just renewed our own. */
static __always_inline bool outbound_spoke_last(const struct parser *parser,
						const struct chunk *chunk, struct tcp_sock *tp)
{
	if (parser->has_outbound_turn)
		return parser->client_has_turn;
	return chunk->is_incoming && tp->data_segs_out &&
	       (__s32)(tp->lsndtime - ((struct inet_connection_sock *)tp)->icsk_ack.lrcvtime) >= 0;
}

/* For a FIN or an RST, from either side. */
static __always_inline void outbound_forget(struct __sk_buff *skb, struct bpf_sock *sk)
{
	const struct parser *parser = parser_find(sk);
	__u64 cookie;

	if (!parser || !parser->is_published)
		return;
	cookie = bpf_get_socket_cookie(skb);
	bpf_map_delete_elem(&outbound_sessions, &cookie);
}

static __always_inline bool outbound_is_followed(struct tcp_sock *tp, __u64 target)
{
	const struct target_config *config = target_config(target);

	/* An accepted socket keeps a copy of its listener's backlog limit. */
	return config && (config->draining || config->follows_outbound) &&
	       !((struct sock *)tp)->sk_max_ack_backlog && !tcp_is_subflow(tp);
}

static __always_inline bool target_is_draining(__u64 target)
{
	const struct target_config *config = target_config(target);

	return config && config->draining;
}

/* Such as 443, 6443 and 8443. */
static __always_inline bool port_is_for_https(__u16 port)
{
	return port % 1000 == 443;
}

/* False if the chunk is to be dropped. */
__noinline int outbound_follow(struct __sk_buff *skb, struct chunk *chunk)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);
	struct bpf_sock *sk = packet_sock(skb);
	struct broker_match match = {};
	struct parser *parser;
	bool is_gated;

	if (!tp || !sk || !chunk)
		return true;
	is_gated = consumer_gate_slots && consumer_gate_find(skb, &match);
	chunk->target = sock_target(sk);
	if (!is_gated && !outbound_is_followed(tp, chunk->target))
		return true;
	chunk_place_outbound(chunk, tp);
	chunk->now_ns = bpf_ktime_get_coarse_ns();
	/* The gate has already let these bytes through once. */
	if (chunk_is_retransmission(chunk))
		return true;

	parser = parser_create(tp);
	if (is_gated) {
		chunk->known_protocol = match.protocol;
		match.is_classified = parser;
		match.meaning = parser_classify(skb, parser, chunk, &match.tag);
		if (!consumer_gate_passes(skb, chunk, &match))
			return false;
		/* The user names only the broker's mode, so its protocol is still to be found. */
		chunk->known_protocol = PROTOCOL_UNKNOWN;
	}
	if (!parser)
		return true;
	chunk->client_spoke_last = outbound_spoke_last(parser, chunk, tp);
	parser->client_has_turn = chunk->from_client;
	parser->has_outbound_turn = true;
	if (parser->needs_no_past && !target_is_draining(chunk->target))
		return true;
	parser_feed(skb, parser, chunk);
	if (parser->inner.has_been_read)
		return true;
	/* It may be a session, which the agent can have read if it hears of it. */
	if (parser_looks_encrypted(parser) && !port_is_for_https(bpf_ntohs(sk->dst_port)))
		parser->is_published = true;
	session_publish(parser, bpf_get_socket_cookie(skb));
	if (chunk->from_client)
		request_publish(parser, bpf_get_socket_cookie(skb), chunk->target);
	return true;
}
