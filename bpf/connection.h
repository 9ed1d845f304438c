/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What one inbound TCP connection has in flight. For the third pass, which holds its lock. */
#pragma once

#include "census.h"
#include "rules.h"
#include "turns.h"

/* A delayed ACK, and the client's own sloth. */
#define REACTION_NS 60000000
#define HTTP2_WINDOW_UPDATE_BYTES 13

struct standing {
	enum work_kind kind; /* WORK_KINDS: it holds nothing */
	enum work_kind loose_kind; /* ... and if this is not, it is listed all the same */
	__u32 count;
	bool unverified;
};

static __u32 tcp_heard(struct tcp_sock *tp)
{
	return ((struct inet_connection_sock *)tp)->icsk_ack.lrcvtime;
}

/* 0 if the client's latest segment was a bare ACK. */
static __u32 tcp_last_heard_bytes(struct tcp_sock *tp)
{
	return tp->rcv_nxt - tp->snd_wl1;
}

static bool tcp_has_sent_fin(struct tcp_sock *tp)
{
	__u32 state = ((struct sock_common *)tp)->skc_state;

	return state != BPF_TCP_ESTABLISHED && state != BPF_TCP_CLOSE_WAIT &&
	       state != BPF_TCP_SYN_RECV;
}

static __u64 tcp_received_bytes(struct tcp_sock *tp)
{
	return tp->bytes_received - tcp_got_fin(((struct sock_common *)tp)->skc_state);
}

static __u32 tcp_unread_bytes(struct tcp_sock *tp)
{
	__s32 bytes = seq_distance(tp->copied_seq, tp->rcv_nxt) -
		      tcp_got_fin(((struct sock_common *)tp)->skc_state);

	return bytes > 0 ? bytes : 0;
}

/* HTTP/2's preface, empty settings and an acknowledgement leave no room for a request. */
static bool tcp_heard_only_greeting(struct tcp_sock *tp)
{
	__u64 rest = tp->bytes_received - HTTP2_PREFACE_BYTES - 2ULL * HTTP2_HEADER_BYTES;

	return tcp_last_heard_bytes(tp) == HTTP2_HEADER_BYTES && !tcp_unread_bytes(tp) &&
	       (!rest || rest == HTTP2_WINDOW_UPDATE_BYTES);
}

/* For bytes that went out unseen by the hook: before we came, or where it cannot be attached. */
static void conn_guess(struct conn *conn, struct tcp_sock *tp)
{
	bool owed = peer_spoke_last(tcp_heard(tp), tp->lsndtime, tcp_last_heard_bytes(tp),
				    tp->snd_nxt - tp->snd_una);

	conn->answered_bytes = owed && !tcp_heard_only_greeting(tp) ? 0 : tp->bytes_received;
	conn->segs_seen = tp->data_segs_out;

	conn->work_bytes = tp->bytes_acked + (tp->snd_nxt - tp->snd_una);
	conn->busy_since_ns = 0;
	conn->guessed = true;
}

/* The client spoke last, but at once, and as briefly as HTTP/2 does when it needs no reply. */
static bool tcp_may_be_acknowledgement(const struct conn *conn, struct tcp_sock *tp)
{
	__u32 bytes = conn->answered_bytes ? tp->bytes_received - conn->answered_bytes :
					     tcp_last_heard_bytes(tp);
	__u64 round_trip_ns = (tp->srtt_us >> 3) * 1000ULL;

	return tp->data_segs_out &&
	       (tcp_heard(tp) - tp->lsndtime) * jiffy_ns <= 2 * round_trip_ns + REACTION_NS &&
	       is_http2_control_size(bytes);
}

/* Adds what who spoke last says. */
static void debt_by_turns(struct debt *debt, const struct conn *conn, struct tcp_sock *tp,
			  const struct orders *orders, enum treatment treatment)
{
	bool owed = tcp_received_bytes(tp) > conn->answered_bytes;
	bool is_doubted = owed && treatment == TREAT_HTTP2 && tcp_may_be_acknowledgement(conn, tp);

	debt->requests = tcp_unread_bytes(tp) || (owed && !is_doubted);
	debt->responding = conn->resumed && bpf_ktime_get_ns() - conn->spoke_ns < orders->pause_ns;
	debt->presumed |= is_doubted;
	debt->unverified |= conn->guessed;
}

/* True if a follower vouches that what was written past conn->work_bytes is not work. */
static bool conn_debt(struct debt *debt, const struct conn *conn, struct tcp_sock *tp,
		      const struct orders *orders, enum treatment treatment)
{
	const struct talk *talk = talk_find(tp);
	__u32 state = ((struct sock_common *)tp)->skc_state;
	__u32 said_seq = tp->snd_nxt - (tcp_has_sent_fin(tp) && tp->snd_nxt == tp->write_seq);

	if (treatment == TREAT_STREAM) {
		debt->streaming = true;
		return true;
	}
	if (!talk || !talk_debt(talk, tp->rcv_nxt - tcp_got_fin(state), said_seq, debt)) {
		debt_by_turns(debt, conn, tp, orders, treatment);
		return false;
	}
	/* Unread bytes that the follower has not seen. */
	if (!debt->streaming && tcp_received_bytes(tp) - tcp_unread_bytes(tp) < talk->joined_bytes)
		debt->requests = debt->requests ?: 1;
	/* Unsent bytes may answer a request that it does not know of. */
	return !debt->unverified || tp->write_seq == tp->snd_nxt;
}

static bool stream_holds(const struct conn *conn, struct tcp_sock *tp, const struct orders *orders,
			 enum treatment treatment)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (now_ns >= orders->streams_until_ns)
		return false;
	if (tp->write_seq != tp->snd_nxt)
		return true;
	if (treatment != TREAT_STREAM)
		return now_ns - conn->streamed_ns < orders->stream_gap_ns;
	return jiffies_ago_ns(tcp_heard(tp)) < orders->stream_gap_ns ||
	       jiffies_ago_ns(tp->lsndtime) < orders->stream_gap_ns;
}

static bool presumption_holds(const struct conn *conn, const struct orders *orders)
{
	__u64 since_ns = conn->worked_ns > orders->asked_ns ? conn->worked_ns : orders->asked_ns;

	return bpf_ktime_get_ns() - since_ns < orders->presume_ns;
}

static bool conn_is_undelivered(const struct conn *conn, struct tcp_sock *tp, bool is_weighed)
{
	if (tp->write_seq - tp->snd_una <= tcp_has_sent_fin(tp) ||
	    tp->write_seq == conn->dropped_ack)
		return false;
	return !is_weighed || tp->bytes_acked < conn->work_bytes;
}

static void conn_judge(struct standing *standing, const struct conn *conn, struct tcp_sock *tp,
		       const struct orders *orders, enum treatment treatment)
{
	struct debt debt = {};
	bool is_weighed = conn_debt(&debt, conn, tp, orders, treatment);
	bool is_owing = debt.requests || debt.responding;

	*standing = (struct standing){ WORK_KINDS, WORK_KINDS, 1, false };
	if (tcp_has_sent_fin(tp)) {
		if (conn_is_undelivered(conn, tp, is_weighed && !is_owing))
			standing->kind = WORK_RESPONSE;
	} else if (!((struct sock *)tp)->sk_socket) {
		if (!debt.only_ignored)
			standing->kind = WORK_QUEUED;
	} else if (debt.streaming) {
		standing->loose_kind = WORK_STREAM;
		if (stream_holds(conn, tp, orders, treatment))
			standing->kind = WORK_STREAM;
	} else if (debt.requests) {
		standing->kind = WORK_REQUEST;
		standing->count = debt.requests + (is_weighed && debt.responding);
	} else if (debt.responding || conn_is_undelivered(conn, tp, is_weighed)) {
		standing->kind = WORK_RESPONSE;
	} else if (debt.presumed || debt.unverified) {
		standing->unverified = true;
		if (orders->unverified_holds || (debt.presumed && presumption_holds(conn, orders)))
			standing->kind = WORK_UNVERIFIED;
		else if (debt.presumed)
			standing->loose_kind = WORK_UNVERIFIED;
	}
}

static __noinline void conn_describe(struct tcp_sock *tp, struct found_work *work)
{
	const struct talk *talk = talk_find(tp);

	if (!talk)
		return;
	if (talk->protocol == PROTOCOL_HTTP1)
		work->protocol = SHOWN_HTTP1;
	else if (talk->protocol == PROTOCOL_STREAM)
		work->protocol = SHOWN_STREAM;
	else if (talk->protocol == PROTOCOL_TLS || talk->protocol == PROTOCOL_ENCRYPTED)
		work->protocol = SHOWN_TLS;
	else if (http2_is_certain(talk))
		work->protocol = SHOWN_HTTP2;

	/* Only the latest is kept, which in a pipeline is not the one that has waited longest. */
	if (work->count == 1 &&
	    (work->protocol == SHOWN_HTTP1 ||
	     (work->protocol == SHOWN_STREAM && !talk->stream_signs)) &&
	    talk->http1.request.phase != PHASE_FIRST_WORD)
		__builtin_memcpy(work->name, &talk->http1.line, sizeof(talk->http1.line.text));
}
