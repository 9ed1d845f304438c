/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Judges what an inbound TCP connection has in flight. The TCP iterator holds the socket's lock. */
#pragma once

#include "abi/reason.h"
#include "conn/rules.h"
#include "conn/tracker.h"
#include "scan/multiplex.h"
#include "scan/scan.h"
#include "scan/signs.h"
#include "scan/silent.h"
#include "scan/stream.h"

struct conn_verdict {
	enum work_kind kind; /* WORK_KINDS if the connection does not hold the drain */
	/* The kind to list it under even if it does not hold the drain, or WORK_KINDS. */
	enum work_kind nonblocking_kind;
	__u32 count;
	bool unverified;
	bool is_opaque; /* no parser can tell what is pending */
	bool may_have_acknowledged;
	bool may_hide_call;
	bool is_feed; /* the reply under way has only heartbeats to send */
	bool is_at_rest;
	__u8 reason; /* enum conn_reason; nothing is decided by it */
};

static __always_inline void verdict_hold(struct conn_verdict *verdict, enum work_kind kind,
					 enum conn_reason reason)
{
	verdict->kind = kind;
	verdict->reason = reason;
}

/* An HTTP/2 client that has sent only its preface and settings has made no request yet. */
static bool tcp_heard_only_greeting(struct tcp_sock *tp)
{
	return !tcp_unread_bytes(tp) &&
	       is_http2_greeting_size(tp->bytes_received, tcp_last_heard_bytes(tp));
}

/*
 * Guesses who sent last from TCP's timestamps. This is for bytes that the packet program missed:
 * those sent before the attach, or in a cgroup where it cannot be attached.
 */
static void conn_guess(struct conn *conn, struct tcp_sock *tp)
{
	bool owed = peer_spoke_last(tcp_heard(tp), tp->lsndtime, tcp_last_heard_bytes(tp),
				    tp->snd_nxt - tp->snd_una);

	conn->answered_bytes = owed && !tcp_heard_only_greeting(tp) ? 0 : tp->bytes_received;
	conn->segs_seen = tp->data_segs_out;
	conn->work_bytes = tcp_written_bytes(tp);
	conn->busy_since_ns = 0;
	conn->guessed = true;
}

/* Fills in `pending` from who sent last. */
static void pending_by_turns(struct pending *pending, const struct conn *conn, struct tcp_sock *tp,
			     const struct target_config *config, enum treatment treatment)
{
	bool owed = tcp_received_bytes(tp) > conn->answered_bytes;
	bool is_doubted = owed && treatment == TREAT_HTTP2 &&
			  is_http2_control_size(tcp_reaction_bytes(conn, tp));

	pending->requests = tcp_unread_bytes(tp) || (owed && !is_doubted);
	pending->responding =
		conn->resumed && bpf_ktime_get_ns() - conn->spoke_ns < config->pause_ns;
	pending->presumed |= is_doubted;
	pending->unverified |= conn->guessed;
	pending->is_by_turns = true;
}

/* Returns false if no parser could tell, and `pending` rests on who sent last. */
static bool conn_pending(struct pending *pending, const struct conn *conn, struct tcp_sock *tp,
			 const struct target_config *config, enum treatment treatment)
{
	const struct parser *parser = parser_find(tp);
	__u32 state = ((struct sock_common *)tp)->skc_state;
	__u32 said_seq = tp->snd_nxt - (tcp_has_sent_fin(tp) && tp->snd_nxt == tp->write_seq);

	if (treatment == TREAT_STREAM) {
		pending->streaming = true;
		return true;
	}
	if (!parser ||
	    !parser_pending(parser, tp->rcv_nxt - tcp_got_fin(state), said_seq, pending)) {
		pending_by_turns(pending, conn, tp, config, treatment);
		return false;
	}
	/* Unread bytes from before the parser started count as a request. */
	if (!pending->streaming &&
	    tcp_received_bytes(tp) - tcp_unread_bytes(tp) < parser->joined_bytes)
		pending->requests = pending->requests ?: 1;
	return true;
}

/* With `knows_work`, unacknowledged bytes past conn->work_bytes, such as pings, do not count. */
static bool conn_is_undelivered(const struct conn *conn, struct tcp_sock *tp, bool knows_work)
{
	if (tp->write_seq - tp->snd_una <= tcp_has_sent_fin(tp) ||
	    tp->write_seq == conn->dropped_ack)
		return false;
	return !knows_work || tp->bytes_acked < conn->work_bytes;
}

/* For a connection that shows no work, and no proof that it has none. */
static void conn_judge_quiet(struct conn_verdict *verdict, const struct pending *pending,
			     const struct conn *conn, struct tcp_sock *tp,
			     const struct target_config *config)
{
	if (conn_is_being_served(conn, tp, config)) {
		verdict_hold(verdict, WORK_RESPONSE, REASON_UNATTENDED);
		return;
	}
	verdict->unverified = true;
	if (config->unverified_holds && (pending->presumed || pending->unverified)) {
		verdict_hold(verdict, WORK_UNVERIFIED, REASON_UNVERIFIED_WAIT);
	} else if (pending->presumed && presumption_holds(conn, config)) {
		verdict_hold(verdict, WORK_UNVERIFIED, REASON_PRESUMED);
	} else if (pending->presumed) {
		verdict->nonblocking_kind = WORK_UNVERIFIED;
		verdict->reason = REASON_PRESUMPTION_LAPSED;
	} else {
		verdict->reason = REASON_QUIET_UNREAD;
	}
}

static __always_inline void conn_judge(struct conn_verdict *verdict, const struct conn *conn,
				       struct tcp_sock *tp, const struct target_config *config,
				       enum treatment treatment)
{
	struct pending pending = {};
	bool is_opaque = !conn_pending(&pending, conn, tp, config, treatment);
	/* Unsent bytes may answer a request that the parser does not know of. */
	bool knows_work = !is_opaque && (!pending.unverified || tp->write_seq == tp->snd_nxt);
	bool has_spoken = client_has_spoken(conn, tp) || tp->data_segs_out;
	bool is_owing = pending.requests || pending.responding;
	int stream = stream_judge(&pending, conn, config, treatment);

	pending.in_transaction |= conn->recall == RECALL_TRANSACTION;
	/* A client that has gone, or whose bytes are held back, can finish nothing. */
	if (conn->is_held_back || tcp_got_fin(((struct sock_common *)tp)->skc_state))
		pending.in_transaction = false;
	*verdict = (struct conn_verdict){ WORK_KINDS, WORK_KINDS, 1, .is_opaque = is_opaque };
	verdict->may_have_acknowledged = pending.requests && is_opaque && treatment == TREAT_AUTO &&
					 last_word_may_be_acknowledgement(conn, tp);
	/* If the FIN is the agent's, the service still reads what its client goes on sending. */
	if (tcp_has_sent_fin(tp) &&
	    !(conn->lingers && pending.requests && ((struct sock *)tp)->sk_socket)) {
		verdict->reason = REASON_CLOSING;
		if (conn_is_undelivered(conn, tp, knows_work && !is_owing))
			verdict_hold(verdict, WORK_RESPONSE, REASON_UNDELIVERED);
	} else if (!((struct sock *)tp)->sk_socket) {
		if (!pending.only_ignored)
			verdict_hold(verdict, WORK_QUEUED, REASON_QUEUED);
	} else if (pending.streaming) {
		verdict->nonblocking_kind = WORK_STREAM;
		verdict->is_at_rest = stream & STREAM_IS_AT_REST;
		verdict->reason = REASON_QUIET_STREAM;
		if (stream & STREAM_HOLDS)
			verdict_hold(verdict, WORK_STREAM, REASON_STREAM);
	} else if (stream & STREAM_IS_IDLE_FEED) {
		verdict->nonblocking_kind = WORK_STREAM;
		verdict->is_feed = true;
		verdict->reason = REASON_IDLE_FEED;
	} else if (verdict->may_have_acknowledged &&
		   (stream & STREAM_PONG_HAS_LAPSED ||
		    acknowledgement_has_lapsed(conn, tp, config))) {
		verdict->unverified = true;
		verdict->nonblocking_kind = WORK_UNVERIFIED;
		verdict->reason = REASON_ACKNOWLEDGEMENT_LAPSED;
	} else if (pending.requests) {
		verdict_hold(verdict, WORK_REQUEST, REASON_REQUEST);
		verdict->count = pending.requests + (knows_work && pending.responding);
	} else if (pending.responding) {
		verdict_hold(verdict, WORK_RESPONSE, REASON_RESPONSE);
	} else if (conn_is_undelivered(conn, tp, knows_work)) {
		verdict_hold(verdict, WORK_RESPONSE, REASON_UNDELIVERED);
	} else if (pending.in_transaction) {
		verdict_hold(verdict, WORK_TRANSACTION, REASON_TRANSACTION);
	} else if (conn->recall == RECALL_IDLE) {
		verdict->reason = REASON_RECALLED_IDLE;
		return;
	} else if (pending.may_resume && client_may_be_pausing(tp, config)) {
		verdict_hold(verdict, WORK_UNVERIFIED, REASON_CLIENT_MAY_RESUME);
		verdict->unverified = true;
	} else if (pending.presumed || pending.unverified || (is_opaque && has_spoken)) {
		conn_judge_quiet(verdict, &pending, conn, tp, config);
	} else if (pending.is_parked) {
		verdict->reason = REASON_PARKED;
	}

	if (!verdict->unverified || treatment == TREAT_REQUEST_REPLY ||
	    (verdict->may_have_acknowledged && stream & STREAM_PONG_HAS_LAPSED))
		return;
	verdict->may_hide_call =
		((struct sock_common *)tp)->skc_state == BPF_TCP_ESTABLISHED &&
		!tcp_heard_only_greeting(tp) &&
		multiplex_may_hide_call(&pending, conn, parser_find(tp), treatment);
	if (verdict->may_hide_call)
		verdict_hold(verdict, WORK_UNVERIFIED, REASON_HIDDEN_CALL);
	else if (is_opaque && transaction_is_presumed(conn, tp, config))
		verdict_hold(verdict, WORK_UNVERIFIED, REASON_PRESUMED_TRANSACTION);
	else if ((pending.may_go_on || (is_opaque && !config->awaits_transactions)) &&
		 (stream & STREAM_MAY_BE_PAUSING || conversation_goes_on(conn, tp, config)))
		verdict_hold(verdict, WORK_UNVERIFIED, REASON_CONVERSATION);
}

/* Records the verdict for conn/loss.h, which decides at the close and cannot take a sample. */
static __always_inline void conn_note_verdict(struct conn *conn, const struct conn_verdict *verdict,
					      struct tcp_sock *tp,
					      const struct target_config *config)
{
	bool is_awaited =
		verdict->kind == WORK_REQUEST ||
		(verdict->kind == WORK_QUEUED && client_has_spoken(conn, tp)) ||
		(verdict->kind == WORK_RESPONSE && conn_is_being_served(conn, tp, config));

	conn->awaits_service = is_awaited && !tcp_got_fin(((struct sock_common *)tp)->skc_state);
	conn->in_transaction = verdict->kind == WORK_TRANSACTION;
	conn->may_have_acknowledged = verdict->may_have_acknowledged;
	conn->pulse.is_feed = verdict->is_feed;
	if (verdict->is_opaque)
		stream_note_past(conn,
				 verdict->kind == WORK_REQUEST && !verdict->may_have_acknowledged);
}
