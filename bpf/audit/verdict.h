/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Judges what the close of a connection has cost its client. Unlike in a drain, no sample need have
 * come before, and it is not yet known whether the service will exit.
 */
#pragma once

#include "conn/loss.h"
#include "scan/turns.h"

/* A client that has just connected is about to send its request. */
#define FIRST_REQUEST_NS 1000000000

struct closing {
	struct loss loss;
	__u64 signalled_ns; /* 0 unless a process of the service has had a stop signal */
	__u32 late_bytes; /* what this packet brings, after the service's FIN */
	bool is_dying; /* the close is that of a process which exits */
};

static __always_inline __u64 client_silent_ns(struct tcp_sock *tp)
{
	return jiffies_ago_ns(((struct inet_connection_sock *)tp)->icsk_ack.lrcvtime);
}

static __always_inline void loss_set(struct loss *loss, enum loss_kind kind, enum work_kind work)
{
	loss->count = 1;
	loss->kind = kind;
	loss->work_kind = work;
}

static __always_inline void loss_doubt(struct closing *closing, enum work_kind work)
{
	if (closing->signalled_ns || closing->is_dying)
		loss_set(&closing->loss, LOSS_DOUBTED, work);
}

/* Whether a client's last bytes, which no parser has read, are too long to need no reply. */
static __always_inline bool last_word_is_request(__u32 bytes, bool is_encrypted)
{
	return !is_acknowledgement_size(bytes, is_encrypted);
}

static __always_inline void judge_parsed(struct closing *closing, const struct pending *pending)
{
	loss_count_parsed(&closing->loss, pending);
	if (closing->loss.count)
		return;
	if (pending->streaming)
		loss_doubt(closing, WORK_STREAM);
	else if (pending->presumed || pending->unverified)
		loss_doubt(closing, WORK_UNVERIFIED);
	/* Its client cannot tell either whether that was all of it. */
	else if (pending->responding && closing->is_dying)
		loss_doubt(closing, WORK_RESPONSE);
}

static __always_inline void judge_by_turns(struct closing *closing, const struct conn *conn,
					   const struct parser *parser, struct tcp_sock *tp,
					   bool client_spoke_last)
{
	__u32 bytes = closing->late_bytes ?: conn_last_word_bytes(conn, tp);
	bool is_request = conn->awaits_service || !tp->data_segs_out ||
			  last_word_is_request(bytes, parser && parser_looks_encrypted(parser));

	if ((client_spoke_last || conn->awaits_service) && is_request &&
	    !conn->may_have_acknowledged)
		loss_set(&closing->loss, LOSS_GUESSED, WORK_REQUEST);
	else if (tp->bytes_received || tp->data_segs_out)
		loss_doubt(closing, WORK_UNVERIFIED);
	/* It was still in the accept queue. */
	else if (!((struct sock *)tp)->sk_socket &&
		 ((struct sock_common *)tp)->skc_state == BPF_TCP_CLOSE)
		loss_set(&closing->loss,
			 client_silent_ns(tp) < FIRST_REQUEST_NS ? LOSS_GUESSED : LOSS_DOUBTED,
			 WORK_QUEUED);
}

/* The client's latest acknowledgement came with its FIN. */
static __always_inline bool client_left_after(struct tcp_sock *tp, __u64 moment_ns)
{
	return moment_ns &&
	       jiffies_ago_ns(tp->rcv_tstamp) + jiffy_ns < bpf_ktime_get_ns() - moment_ns;
}

__noinline int closing_judge(struct __sk_buff *skb, const struct conn *conn,
			     struct closing *closing)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);
	struct pending pending = {};
	const struct parser *parser;
	bool has_left, is_parsed;
	struct loss *loss;

	if (!tp || !conn || !closing)
		return 0;
	loss = &closing->loss;
	has_left = client_has_left(tp);
	if (has_left && !client_left_after(tp, closing->signalled_ns))
		return 0;
	parser = parser_find(tp);
	parser_describe(parser, &loss->summary);
	/* A FIN takes up a sequence number, and the service's may have gone out already. */
	is_parsed = parser_pending(parser, tp->rcv_nxt - has_left,
				   tp->snd_nxt - (tp->snd_nxt == tp->write_seq), &pending);
	if (conn->pulse.is_feed && conn->pulse.is_beating)
		loss_doubt(closing, WORK_STREAM);
	else if (is_parsed ? pending.in_transaction && !pending.requests : conn->in_transaction)
		loss_set(loss, LOSS_CUT, WORK_TRANSACTION);
	else if (is_parsed && (loss->summary.is_exact || pending.streaming))
		judge_parsed(closing, &pending);
	else
		judge_by_turns(closing, conn, parser, tp,
			       is_parsed ? pending.requests :
					   closing->late_bytes || tp->bytes_received - has_left >
									  conn->answered_bytes);
	if (!loss->count || loss->kind == LOSS_DOUBTED)
		loss_count_held_back(loss, conn);
	/* It may have given up because the service was stopping, or may only have half-closed. */
	if (has_left && loss->work_kind == WORK_REQUEST && loss->summary.is_exact)
		loss->kind = LOSS_GUESSED;
	else if (has_left)
		loss->count = 0;
	return 0;
}
