/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A target that is watched outlives its drains, and each has rules of its own. This part of the TCP
 * iterator brings what was noted earlier into line with what is in force now.
 */
#pragma once

#include "proto/http1/review.h"
#include "scan/stream.h"
#include "source/tls/mirror.h"

/* The client has been served since an earlier drain told it to close, so it is as any other. */
static __always_inline void announcement_forget(struct parser *parser)
{
	struct announcement *close = &parser->close;

	close->tried = close->crossed = false;
	if (close->told_head == parser->response_heads)
		return;
	close->sent = false;
	close->told_head = 0;
	close->unannounced = UNANNOUNCED_NOT;
}

/* Only a drain reads a stream's messages, so what the last one noted is out of date. */
static __always_inline void pulse_forget(struct pulse *pulse)
{
	pulse->news_ns = pulse->asked_ns = pulse->digests = 0;
	pulse->news = 0;
	pulse->is_repeating = pulse->is_beating = pulse->has_ended = false;
}

/* Call stream_look_at() first. */
__noinline int conn_review(struct conn *conn, struct parser *parser)
{
	const struct target_config *config = conn ? target_config(conn->target) : NULL;
	struct tls_session *session;

	if (!config || !parser)
		return 0;
	session = parser->tls_cookie ? socket_session(parser, config) : NULL;
	if (session)
		parser = &session->parser;
	if (!config->draining) {
		announcement_forget(parser);
		pulse_forget(&conn->pulse);
	}

	switch (requests_review(parser, target_rules(conn->target), tcp.unacked_bytes)) {
	case REVIEW_STREAM_IS_WORK:
		conn->streamed_ns = conn->spoke_ns;
		conn->pulse.is_awaited =
			tcp.received_bytes > conn->answered_bytes && !last_word_is_pong_sized(conn);
		break;
	case REVIEW_RESPONSE_IS_WORK:
		conn->work_bytes = tcp.acked_bytes + tcp.unacked_bytes;
		break;
	case REVIEW_RESPONSE_IS_IGNORED:
		conn->work_bytes = 0;
		break;
	case REVIEW_CONNECTION_IS_IGNORED:
		conn->ignored = true;
		break;
	default:
		break;
	}
	return 0;
}

/* Clients that never paused in one drain say nothing about the next. */
__noinline int repeats_forget(__u64 target)
{
	const struct target_config *config = target_config(target);
	struct target_counters *counters = target_counters(target);

	if (!config || !counters || config->draining)
		return 0;
	counters->repeated_ns = 0;
	counters->repeats = counters->many_repeat = counters->may_not_take_turns = 0;
	return 0;
}
