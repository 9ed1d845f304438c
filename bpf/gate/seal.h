/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The seal keeps new work out. It applies to every connection from the last sample until just after
 * the signal, and before that to a connection that has had its last exchange. Packets are dropped,
 * never answered, so if the seal lifts, their senders retransmit and are served as usual.
 */
#pragma once

#include "conn/adoptions.h"
#include "conn/sizes.h"
#include "conn/tracker.h"
#include "gate/inside.h"

/* Marks a listener opened since the last sample, so that its connections inherit the mark. */
static struct conn *listener_adopt(struct bpf_sock *sk)
{
	__u64 target = sock_target(sk);
	struct conn *conn = target ? conn_create(sk) : NULL;

	if (!conn)
		return NULL;
	conn->target = target;
	adoption_announce(conn);
	return conn;
}

static __noinline bool seal_bars_connection(struct __sk_buff *skb, struct bpf_sock *listener)
{
	struct conn *conn = conn_find(listener) ?: listener_adopt(listener);
	const struct target_config *config = conn ? target_config(conn->target) : NULL;
	struct segment segment;

	return config && config->hold_syns && bpf_ktime_get_coarse_ns() < config->lifts_ns &&
	       segment_parse(skb, 0, &segment) && segment.opens &&
	       !sent_from_inside(skb, conn->target);
}

static bool looks_like_request(struct __sk_buff *skb, const struct chunk *chunk)
{
	return parser_match(skb, NULL, chunk) & MATCH_REQUEST;
}

/* For a protocol that takes turns. A pipelined request may begin before the previous reply. */
static __always_inline bool begins_request(struct __sk_buff *skb, const struct parser *parser,
					   const struct summary *summary, const struct chunk *chunk)
{
	const struct flow *client = &parser->client;

	if (parser->depth)
		return summary->between_requests && !client->skip_bytes && !chunk->is_alert;
	if (summary->is_guess && looks_like_request(skb, chunk))
		return true;
	/* If a body overtook its head, TCP has it already but skip_bytes still counts it. */
	return summary->between_requests && flow_has_missed(client, chunk->seq + chunk->bytes) &&
	       (!client->skip_bytes || flow_has_missed(client, chunk->seq + 1));
}

static __always_inline bool begins_exchange(struct __sk_buff *skb, const struct parser *parser,
					    const struct summary *summary,
					    const struct chunk *chunk)
{
	struct pending pending = {};

	if (chunk_is_retransmission(chunk))
		return false;
	if (!parser || !parser_pending(parser, chunk->rcv_nxt, chunk->snd_nxt, &pending))
		return !chunk->client_spoke_last;
	if (summary->takes_turns)
		return begins_request(skb, parser, summary, chunk);
	return !pending.requests && !pending.responding && !pending.in_transaction;
}

/*
 * Whether the client sent this request before it saw `Connection: close`. It will close without
 * reading the reply, so a server that had sent that header itself would not run the request either.
 */
static bool crosses_announcement(struct parser *parser, const struct summary *summary,
				 const struct chunk *chunk)
{
	__u32 said_seq;

	if (!summary->can_announce || !parser->close.sent)
		return false;
	said_seq = parser->depth ? chunk->snd_nxt : parser->server.next_seq;
	parser->close.crossed |= summary->is_replying || seq_distance(chunk->ack, said_seq) > 0;
	return parser->close.crossed;
}

/* A connection's first request is always let in, because no client would retry it. */
static __always_inline bool has_had_its_turn(struct __sk_buff *skb, const struct parser *parser,
					     const struct summary *summary,
					     const struct chunk *chunk)
{
	bool may_be_told = chunk->announces && !parser->close.tried;

	if (!chunk->received_bytes || !chunk_written(chunk, chunk->snd_nxt))
		return false;
	if (summary->takes_turns)
		return !may_be_told || !summary->can_announce;
	if (parser->protocol == PROTOCOL_UNKNOWN)
		return !may_be_told || !looks_like_request(skb, chunk);
	return parser->protocol == PROTOCOL_ENCRYPTED;
}

/* For a chunk that begins an exchange. False if it may be the next step of a transaction. */
static bool is_surely_new_request(struct __sk_buff *skb, const struct conn *conn,
				  const struct parser *parser, const struct summary *summary,
				  const struct chunk *chunk)
{
	if (chunk->takes_turns)
		return true;
	if (!parser || parser->protocol != PROTOCOL_UNKNOWN)
		return summary->takes_turns && summary->is_exact;
	if (chunk->seq != chunk->rcv_nxt)
		return conn->is_held_back;
	return !parser->is_foreign && looks_like_request(skb, chunk);
}

static bool may_be_housekeeping(const struct parser *parser, const struct summary *summary,
				const struct chunk *chunk)
{
	if (summary->multiplexes && parser && parser->depth)
		return chunk->is_alert || is_http2_control_size(chunk->bytes);
	if (summary->multiplexes && summary->is_exact)
		return is_bare_control_size(chunk->bytes);
	return chunk->bytes <= GOODBYE_BYTES_MAX;
}

__noinline int seal_bars_request(struct __sk_buff *skb, struct conn *conn, struct parser *parser,
				 const struct target_config *config, const struct chunk *chunk)
{
	struct summary summary = {};
	bool has_lifted, bars, is_request;

	if (!conn || !config || !chunk)
		return false;
	has_lifted = chunk->now_ns >= config->lifts_ns;
	/* The service may be waiting for the client's FIN, which is behind the held request. */
	if (chunk->now_ns >= config->expires_ns || (has_lifted && chunk->fin_is_waiting))
		return false;
	/* A service that says goodbye (a close frame, a GOAWAY) may wait for the answer. */
	if (config->signalled_ns && conn->spoke_ns >= config->signalled_ns && !chunk->takes_turns)
		return false;
	if (!config->sealed && !chunk->takes_turns && !(parser && parser->close.sent))
		return false;
	parser_describe(parser, &summary);
	if (!begins_exchange(skb, parser, &summary, chunk))
		return false;

	is_request = is_surely_new_request(skb, conn, parser, &summary, chunk);
	bars = config->sealed && (!has_lifted || is_request);
	if (parser && !config->sealed)
		bars = crosses_announcement(parser, &summary, chunk) ||
		       (chunk->takes_turns && has_had_its_turn(skb, parser, &summary, chunk));
	if (!bars || peer_is_inside(skb, conn->target))
		return false;
	conn->dropped_ack = chunk->ack;
	conn->held_back_request |= is_request || !may_be_housekeeping(parser, &summary, chunk);
	return true;
}
