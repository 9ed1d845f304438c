/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A probe cannot reach a socket's storage, so whoever is about to ask a socket's parser first
 * copies the session's parser over it. That is done only while the plaintext accounts for what TCP
 * has carried. Otherwise the connection is an encrypted one again, and is judged by its signs.
 */
#pragma once

#include "conn/sizes.h"
#include "maps.h"
#include "source/tls/session.h"

#define LAYER_BYTES (sizeof(struct parser) - offsetof(struct parser, client))
/* A service that still has bytes to send fills an empty socket within this time. */
#define REFILL_NS 1000000000ULL

static __always_inline struct tls_session *socket_session(const struct parser *parser,
							  const struct target_config *config)
{
	const struct tls_socket *socket = tls_socket_find(parser->tls_cookie);
	struct tls_session *session = socket ? tls_session_find(&socket->session) : NULL;

	if (!session || session->cookie != parser->tls_cookie ||
	    socket->since_ns != config->tls_since_ns)
		return NULL;
	return session;
}

/*
 * Bytes that the library has yet to hand over may be a request, which an idle parser would hide.
 * They do not change what the service's own bytes mean, which is all that a send asks.
 */
static __always_inline bool session_is_in_step(const struct tls_session *session, __u32 rcv_nxt,
					       __u32 write_seq, bool is_send)
{
	const struct parser *inner = &session->parser;

	return inner->depth && (protocol_has_parser(inner->protocol) || inner->lost_framing) &&
	       tls_session_explains(session, write_seq) &&
	       (is_send || session->is_busy ||
		seq_distance(session->read_seq, rcv_nxt) <= GOODBYE_BYTES_MAX);
}

static __always_inline void mirror_drop(struct parser *parser)
{
	parser->protocol = PROTOCOL_ENCRYPTED;
	parser->depth = 0;
	/* The client's streams may still be open. */
	parser->had_request = parser->lost_framing = parser->inner.was_busy;
	parser->inner = (struct inner_layer){ .has_been_read = true };
}

/* The scan keeps its own conclusions in the connection's pulse, and those are left alone. */
static __always_inline void conn_take_history(struct conn *conn, const struct tls_session *session)
{
	const struct pulse *pulse = &session->pulse;

	if (conn->worked_ns < session->worked_ns)
		conn->worked_ns = session->worked_ns;
	if (conn->streamed_ns < session->streamed_ns)
		conn->streamed_ns = session->streamed_ns;
	if (conn->pulse.news_ns != pulse->news_ns)
		conn->pulse.is_awaited = false;
	conn->pulse.news_ns = pulse->news_ns;
	conn->pulse.asked_ns = pulse->asked_ns;
	conn->pulse.news = pulse->news;
	conn->pulse.is_repeating = pulse->is_repeating;
	conn->pulse.is_beating = pulse->is_beating;
}

/* Whether the service holds ciphertext that it has yet to give to the socket. */
static __always_inline bool session_has_backlog(const struct tls_session *session,
						const struct conn *conn, __u32 write_seq)
{
	__u64 moved_ns =
		conn->spoke_ns > session->offered_ns ? conn->spoke_ns : session->offered_ns;

	return seq_distance(write_seq, session->due_seq) > 0 &&
	       (!session->is_due_guessed || bpf_ktime_get_ns() < moved_ns + REFILL_NS);
}

/* For an inbound connection whose parser has a tls_cookie. True if its plaintext is known. */
__noinline int tls_mirror(struct conn *conn, struct parser *parser, __u32 rcv_nxt, __u32 write_seq,
			  bool is_send)
{
	const struct target_config *config = conn ? target_config(conn->target) : NULL;
	struct tls_session *session = config && parser ? socket_session(parser, config) : NULL;

	if (!session || !session_is_in_step(session, rcv_nxt, write_seq, is_send)) {
		if (parser && parser->depth)
			mirror_drop(parser);
		return false;
	}
	if (parser->depth && parser->close.crossed)
		session->parser.close.crossed = true;
	/* A greeting that has been counted stands for the first reply. */
	if (session->greeting_may_count && session->parser.replies) {
		session->counted_replies = conn->replied;
		session->greeting_may_count = false;
	}
	/* These come first, as they keep everybody from taking the inner offsets for TCP's. */
	parser->inner.has_been_read = true;
	parser->depth = 1;
	bpf_probe_read_kernel(&parser->client, LAYER_BYTES, &session->parser.client);

	parser->inner.was_busy = session->is_busy;
	parser->inner.may_be_edited = config->announces_in_tls;
	parser->inner.activity = session->sent_activity;
	parser->inner.counted_replies = session->counted_replies;
	parser->inner.record_overhead_bytes = session->record_overhead_bytes;
	parser->inner.has_unsent_work = session->sent_activity == ACTIVITY_WORK &&
					session_has_backlog(session, conn, write_seq);
	conn_take_history(conn, session);
	return true;
}

/* `is_queued` says that the socket has bytes which are yet to be sent. */
static __always_inline bool conn_mirror(struct conn *conn, struct tcp_sock *tp, bool is_send,
					bool is_queued)
{
	struct parser *parser = parser_find(tp);

	if (!parser || !parser->tls_cookie ||
	    !tls_mirror(conn, parser,
			tp->rcv_nxt - tcp_got_fin(((struct sock_common *)tp)->skc_state),
			tp->write_seq, is_send))
		return false;
	/* Unlike a parser of packets, this one is done with a reply before any of it has left. */
	parser->inner.has_unsent_work |= is_queued && parser->inner.activity == ACTIVITY_WORK;
	return true;
}
