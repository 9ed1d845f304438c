/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The part of the TCP iterator that reports what the agent needs to make a client leave. */
#pragma once

#include "conn/tracker.h"
#include "scan/ownership.h"
#include "scan/tcp_state.h"

/* A client that acts on `Connection: close` by itself has closed within this time. */
#define LINGER_NS 500000000

static bool report_socket(struct bpf_iter_meta *meta, struct tcp_sock *tp, enum finding_type type,
			  struct finding *found)
{
	struct socket_owner *held = sock_owner((struct sock *)tp);

	if (!held || held->through.fd == FD_DIRECT)
		return true;
	found->type = type;
	found->socket = held->through;
	return report(meta, found);
}

/* Unsent data of less than a segment may be waiting only on Nagle, and the agent can push it. */
static bool conn_is_at_boundary(const struct conn *conn, struct tcp_sock *tp)
{
	return conn->goaway_bytes && conn->goaway_bytes == tcp_written_bytes(tp) &&
	       tp->write_seq - tp->snd_nxt < tp->mss_cache;
}

/* Some clients wait for the server to close after `Connection: close`, as HTTP/1.0 clients do. */
static bool client_lingers(const struct parser *parser, const struct summary *summary,
			   struct tcp_sock *tp)
{
	if (!parser || !summary->can_announce || !parser->close.sent || !parser->close.says_close ||
	    parser->close.told_head != parser->response_heads || tp->write_seq != tp->snd_una)
		return false;
	return summary->awaits_eof || tcp_quiet_ns(tp) >= LINGER_NS;
}

static __always_inline bool report_client_to_notify(struct bpf_iter_meta *meta, struct conn *conn,
						    struct tcp_sock *tp,
						    const struct summary *summary, bool is_idle,
						    struct finding *found)
{
	const struct parser *parser = parser_find(tp);

	if (tcp_has_sent_fin(tp))
		return true;
	if (conn_is_at_boundary(conn, tp) && (!conn->pulse.is_websocket || conn->pulse.is_due))
		return report_socket(meta, tp, FOUND_BOUNDARY, found);
	conn->lingers = is_idle && client_lingers(parser, summary, tp);
	conn->request_was_seen = summary->request_was_seen;
	return !conn->lingers || report_socket(meta, tp, FOUND_LINGERER, found);
}

static enum unannounced unannounced_in_tls(const struct conn *conn, const struct parser *parser,
					   const struct target_config *config)
{
	if (parser->has_said_goodbye || !conn->replied)
		return UNANNOUNCED_NOT;
	return config->announces_in_tls ? parser->close.unannounced : UNANNOUNCED_IN_TLS;
}

static void count_unannounced(struct counts *counts, const struct conn *conn, struct tcp_sock *tp,
			      const struct target_config *config, const struct summary *summary,
			      bool is_opaque)
{
	const struct sock_common *skc = (struct sock_common *)tp;
	const struct parser *parser = parser_find(tp);
	enum unannounced reason = UNANNOUNCED_NOT;

	if (!parser || skc->skc_state != BPF_TCP_ESTABLISHED || conn->spoke_ns < config->asked_ns)
		return;
	if (parser->depth &&
	    (summary->protocol == PROTOCOL_HTTP1 || summary->protocol == PROTOCOL_HTTP2))
		reason = unannounced_in_tls(conn, parser, config);
	else if (summary->can_announce)
		reason = parser->close.unannounced;
	else if ((is_opaque || (parser->depth && !summary->is_session)) && conn->replied)
		reason = UNANNOUNCED_OPAQUE;
	else if (summary->takes_turns && conn->replied)
		reason = UNANNOUNCED_NO_WAY;
	counts->unannounced += reason != UNANNOUNCED_NOT;
	/* A connection in TLS is opaque from a request's arrival until the library has read it. */
	if (reason && (reason != UNANNOUNCED_OPAQUE || !counts->unannounced_reason)) {
		counts->unannounced_port = skc->skc_num;
		counts->unannounced_reason = reason;
	}
}
