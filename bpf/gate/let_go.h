/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A database's client cannot be told to leave, so it is let go between two transactions. This half
 * drops the request that would begin the next one. The agent then closes the connection, so the
 * client finds an idle connection closed, and nothing half done.
 */
#pragma once

#include "conn/dispatch.h"
#include "conn/sizes.h"
#include "conn/tracker.h"
#include "gate/inside.h"
#include "gate/websockets.h"
#include "source/tls/mirror.h"

enum let_go { LET_GO_NOT_NOW, LET_GO_SESSION, LET_GO_SUBSCRIBER, LET_GO_WEBSOCKET };

/* Returns an enum let_go. It is global, so that the summary is off the stack at the tail call. */
__noinline int let_go_applies(const struct conn *conn, const struct parser *parser,
			      const struct chunk *chunk)
{
	struct summary summary = {};
	struct pending pending = {};

	if (!conn || !chunk || chunk_is_retransmission(chunk))
		return LET_GO_NOT_NOW;
	if (conn->is_let_go)
		return LET_GO_SESSION;
	parser_describe(parser, &summary);
	if (!summary.is_session || !summary.may_let_go ||
	    !parser_pending(parser, chunk->rcv_nxt, chunk->snd_nxt, &pending))
		return LET_GO_NOT_NOW;
	/* A close frame cannot be written into TLS. */
	if (pending.is_duplex)
		return parser && parser->depth ? LET_GO_NOT_NOW : LET_GO_WEBSOCKET;
	return summary.is_subscriber ? LET_GO_SUBSCRIBER : LET_GO_SESSION;
}

/* Returns an enum meaning. It asks the session's own parser, which may note what is held back. */
__noinline int let_go_classify_record(const struct conn *conn, const struct parser *parser,
				      const struct chunk *chunk)
{
	const struct target_config *config = conn ? target_config(conn->target) : NULL;
	struct tls_session *session = config && parser ? socket_session(parser, config) : NULL;
	__u32 overhead;

	if (!session || !chunk)
		return MEANS_OTHER;
	overhead = session->record_overhead_bytes ?: TLS_1_3_OVERHEAD_BYTES;
	if (chunk->is_alert || chunk->bytes <= overhead)
		return MEANS_DONE;
	return protocol_classify_record(&session->parser, chunk, chunk->bytes - overhead);
}

static __always_inline enum meaning let_go_classify(struct __sk_buff *skb, const struct conn *conn,
						    struct parser *parser, struct chunk *chunk)
{
	struct delivery_tag tag = {};
	enum meaning meaning;

	if (!parser)
		return MEANS_OTHER;
	chunk->known_protocol = parser->protocol ?: conn->recalled_protocol;
	meaning = parser_classify(skb, parser, chunk, &tag);
	chunk->known_protocol = PROTOCOL_UNKNOWN;
	return meaning;
}

static __always_inline bool let_go_bars_request(struct __sk_buff *skb, struct conn *conn,
						struct parser *parser,
						const struct target_config *config,
						struct chunk *chunk)
{
	enum meaning meaning = MEANS_HEARTBEAT;
	enum let_go applies;

	if (!config->lets_go || chunk->now_ns >= config->expires_ns)
		return false;
	applies = let_go_applies(conn, parser, chunk);
	if (!applies ||
	    (applies == LET_GO_WEBSOCKET && !websockets_are_let_go(config, chunk->now_ns)))
		return false;
	/* A chunk that is out of order may begin anywhere, so it says nothing of itself. */
	if (chunk->seq == chunk->rcv_nxt) {
		meaning = parser && parser->depth ? let_go_classify_record(conn, parser, chunk) :
						    let_go_classify(skb, conn, parser, chunk);
		/* A pool tests a connection with a ping, so it copes best with losing that. */
		if (meaning == MEANS_DONE ||
		    (meaning == MEANS_HEARTBEAT && applies != LET_GO_SESSION))
			return false;
	} else if (!conn->is_held_back) {
		return false;
	}
	if (peer_is_inside(skb, conn->target))
		return false;
	conn->dropped_ack = chunk->ack;
	conn->held_back_request |= meaning != MEANS_HEARTBEAT;
	return true;
}
