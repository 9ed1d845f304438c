/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tracks a connection that the target serves on. For every connection it records who sent last: the
 * kernel counts the bytes received, so it is enough to note that count whenever the service sends.
 * Where a parser knows the protocol, the parser's answer takes precedence.
 */
#pragma once

#include "conn/pulse.h"
#include "conn/records.h"
#include "conn/repeats.h"
#include "conn/rules.h"
#include "conn/turns.h"
#include "gate/let_go.h"
#include "gate/seal.h"
#include "source/clock.h"
#include "source/packet.h"

static __noinline enum treatment sock_treatment(struct tcp_sock *tp, const struct rules *rules)
{
	struct endpoint local, peer;

	sock_endpoints((struct sock_common *)tp, &local, &peer);
	return rules_treat(rules, local.port, &peer);
}

static __always_inline struct parser *parser_get(struct tcp_sock *tp, enum treatment treatment)
{
	return treatment == TREAT_STREAM || tcp_is_subflow(tp) ? NULL : parser_create(tp);
}

/* False for a retransmission, which answers nothing. */
static __noinline bool conn_note_send(struct conn *conn, const struct chunk *chunk, __u32 segs_out)
{
	if (chunk_is_retransmission(chunk)) {
		if (conn->segs_seen)
			conn->segs_seen = segs_out;
		return false;
	}
	conn_note_service_turn(conn, chunk, segs_out);
	return true;
}

/* It is global, so that the verifier does not walk its callers again for each outcome. */
__noinline int conn_note_activity(struct conn *conn, __u32 activity, const struct parser *parser,
				  const struct chunk *chunk)
{
	if (!conn || !chunk)
		return 0;
	conn_note_time(conn, activity, chunk->now_ns);
	if (activity == ACTIVITY_UNKNOWN &&
	    !is_acknowledgement_size(chunk->bytes, parser && parser_looks_encrypted(parser)))
		conn->stepped_ns = chunk->now_ns;
	return 0;
}

/* All that is looked up for a chunk. */
struct context {
	struct conn *conn;
	struct parser *parser;
	const struct target_config *config;
	enum treatment treatment;
	__u32 asked_bytes; /* bytes received since the service last sent */
};

static __always_inline bool context_fill(struct context *context, struct tcp_sock *tp,
					 struct chunk *chunk)
{
	const struct rules *rules = target_rules(chunk->target);

	context->config = target_config(chunk->target);
	if (!context->config || !rules)
		return false;
	context->treatment = context->conn->ignored ? TREAT_IGNORE : TREAT_AUTO;
	if (!context->conn->ignored && (rules->port_count || rules->peer_count))
		context->treatment = sock_treatment(tp, rules);
	context->parser = parser_get(tp, context->treatment);
	chunk->takes_turns = context->treatment == TREAT_REQUEST_REPLY;
	chunk->announces = context->config->announces;
	chunk->gate_is_closed = context->config->gate_is_closed;
	chunk->stop_ms = let_go_age_ms(context->config, chunk->now_ns);
	return true;
}

static __always_inline void service_sends(struct __sk_buff *skb, const struct context *context,
					  const struct tcp_sock *tp, struct chunk *chunk)
{
	enum activity activity = ACTIVITY_UNKNOWN;
	struct conn *conn = context->conn;
	struct parser *parser = context->parser;
	struct target_counters *counters;
	bool was_streaming = conn->streamed_ns > conn->worked_ns;
	__u32 replies = 0;

	if (chunk->announces) {
		chunk->second_of_day = clock_second_of_day();
		chunk->packet_bytes = skb->gso_size;
	}
	if (parser && parser->depth) {
		/* The probes have read these bytes, and nothing may be written between them. */
		activity = parser->inner.activity;
		replies = parser->replies - parser->inner.counted_replies;
		conn->goaway_bytes = 0;
	} else if (parser) {
		replies = parser->replies - parser->uncounted_replies;
		parser->uncounted_replies = 0;
		activity = parser_feed(skb, parser, chunk);
		replies = parser->replies - replies;
		conn->goaway_bytes = parser->wants_goaway && !parser->inner.has_been_read ?
					     chunk_written(chunk, parser->server.next_seq) :
					     0;
		conn->pulse.is_websocket = parser->protocol == PROTOCOL_WEBSOCKET;
		if (!conn->replied && parser->response_heads && !parser->inner.has_been_read)
			target_note_http_port(conn->target,
					      ((const struct sock_common *)tp)->skc_num);
	}
	/* The head of a stream is none of its messages. */
	if ((!replies || activity != ACTIVITY_STREAM) && !(parser && parser->depth))
		activity = pulse_take(skb, &context->conn->pulse, context->config, chunk, activity);
	conn_note_activity(conn, activity, parser, chunk);
	if (activity == ACTIVITY_NONE || (activity == ACTIVITY_STREAM && !replies) ||
	    context->treatment == TREAT_STREAM)
		return;

	/* A later drain may not ignore this connection. */
	conn->work_bytes = chunk_written(chunk, chunk->seq + chunk->bytes);
	/* The end of a stream is no arrival, and must not stretch the settle time. */
	if ((was_streaming && !replies) || context->treatment == TREAT_IGNORE)
		return;
	counters = target_mark_active(conn->target, chunk->now_ns);
	if (activity == ACTIVITY_UNKNOWN && chunk->client_spoke_last)
		replies = replies ?: 1;
	if (!replies || !counters)
		return;
	if (conn->replied && context->config->draining && context->treatment == TREAT_AUTO)
		repeat_note(skb, parser, chunk, context->asked_bytes);
	conn_note_reply(conn);
	__sync_fetch_and_add(&counters->replies, replies);
}

static __always_inline void client_sends(struct __sk_buff *skb, const struct context *context,
					 const struct chunk *chunk)
{
	enum activity activity = parser_feed(skb, context->parser, chunk);

	activity = pulse_take(skb, &context->conn->pulse, context->config, chunk, activity);
	conn_note_activity(context->conn, activity, context->parser, chunk);
	conn_note_client_turn(context->conn);
	/* The probes may yet find that an encrypted request is a health check. */
	if (activity == ACTIVITY_WORK && context->treatment != TREAT_IGNORE &&
	    !(context->parser && context->parser->tls_cookie))
		target_mark_active(context->conn->target, chunk->now_ns);
	if (parser_sees_only_records(context->parser))
		records_note(skb, &context->conn->multiplex, chunk);
}

static __always_inline bool client_is_barred(struct __sk_buff *skb, const struct context *context,
					     struct tcp_sock *tp, struct chunk *chunk)
{
	struct conn *conn = context->conn;

	/* The seal drops all payload behind what it holds back, so only a FIN can be queued. */
	chunk->fin_is_waiting = conn->is_held_back && tp->out_of_order_queue.rb_node;
	if (context->config->draining &&
	    (let_go_bars_request(skb, conn, context->parser, context->config, chunk) ||
	     seal_bars_request(skb, conn, context->parser, context->config, chunk)))
		return conn->is_held_back = true;
	if (chunk->seq == chunk->rcv_nxt)
		conn->is_held_back = conn->held_back_request = false;
	return false;
}

/* False if the chunk is to be dropped. */
__noinline int inbound_follow(struct __sk_buff *skb, struct conn *conn, struct chunk *chunk)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);
	struct context context = { .conn = conn };

	if (!tp || !conn || !chunk)
		return true;
	chunk_place_inbound(chunk, tp);
	chunk->now_ns = bpf_ktime_get_coarse_ns();
	chunk->target = conn->target;
	chunk->client_spoke_last = chunk->received_bytes > conn->answered_bytes;
	context.asked_bytes = chunk->received_bytes - conn->answered_bytes;
	if (!chunk->from_client && !conn_note_send(conn, chunk, tp->data_segs_out))
		return true;
	if (prefix_may_apply(&conn->prefix, chunk)) {
		prefix_strip(skb, &conn->prefix, chunk);
		if (conn->answered_bytes < conn->prefix.bytes)
			conn->answered_bytes = conn->prefix.bytes;
	}
	if (!chunk->bytes || !context_fill(&context, tp, chunk))
		return true;

	if (!chunk->from_client)
		service_sends(skb, &context, tp, chunk);
	else if (client_is_barred(skb, &context, tp, chunk))
		return false;
	else
		client_sends(skb, &context, chunk);
	return true;
}
