/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts the requests that go unanswered during a drain. However the service ends, the kernel sends
 * a FIN or an RST on each of its connections, and the packet program sees what was pending at that
 * moment. A FIN that waits behind unsent bytes may outlast the drain, so each sample checks for
 * those.
 */
#pragma once

#include "conn/describe.h"
#include "conn/rules.h"
#include "conn/sizes.h"
#include "source/packet.h"

/* A goodbye of any length is followed by the close within this time. */
#define GOODBYE_NS 200000000

static bool client_has_left(const struct tcp_sock *tp)
{
	return ((const struct sock_common *)tp)->skc_flags & 1 << SOCK_DONE;
}

/* For a connection with no exact parser, whose client sent last. Returns LOSS_KINDS for no loss. */
static enum loss_kind last_word_judge(const struct conn *conn, const struct tcp_sock *tp,
				      const struct target_config *config)
{
	bool is_short = tp->data_segs_out && conn_last_word_bytes(conn, tp) <= GOODBYE_BYTES_MAX;
	bool is_fresh = bpf_ktime_get_coarse_ns() - conn->worked_ns < GOODBYE_NS;

	if (conn->may_have_acknowledged)
		return LOSS_DOUBTED;
	if (config->signalled_ns && conn->awaits_service)
		return LOSS_CUT;
	if (is_fresh)
		return is_short ? LOSS_KINDS : LOSS_DOUBTED;
	if (!config->signalled_ns)
		return conn->awaits_service ? LOSS_GUESSED : LOSS_KINDS;
	/* No sample runs after the signal, so only size tells a later request from an ack. */
	if (conn->worked_ns < config->signalled_ns)
		return LOSS_KINDS;
	return is_short ? LOSS_DOUBTED : LOSS_CUT;
}

/* What was pending on a connection when the service closed it. */
struct loss {
	__u32 count; /* 0 if nothing was lost */
	__u8 kind; /* enum loss_kind */
	__u8 work_kind;
	struct summary summary;
};

static __always_inline void loss_count_parsed(struct loss *loss, const struct pending *pending)
{
	loss->count = pending->requests + (pending->responding && !pending->ends_at_close);
	loss->work_kind = pending->requests ? WORK_REQUEST : WORK_RESPONSE;
}

/* The parser never saw a request that was held back, so this loss has no request line. */
static __always_inline void loss_count_held_back(struct loss *loss, const struct conn *conn)
{
	if (conn->is_held_back &&
	    (conn->held_back_request || !(loss->summary.is_exact || conn->is_let_go)))
		*loss = (struct loss){ .count = 1,
				       .kind = conn->held_back_request ? LOSS_HELD_BACK :
									 LOSS_DOUBTED,
				       .work_kind = WORK_REQUEST };
}

/* Before an RST goes out, the socket has given up its port. */
static __always_inline void sock_closed_endpoints(struct tcp_sock *tp, struct endpoint *local,
						  struct endpoint *peer)
{
	sock_endpoints((struct sock_common *)tp, local, peer);
	local->port = bpf_ntohs(BPF_CORE_READ((struct inet_sock *)tp, inet_sport));
}

static __always_inline void loss_judge(struct loss *loss, const struct conn *conn,
				       const struct parser *parser, const struct tcp_sock *tp,
				       const struct target_config *config)
{
	bool has_left = client_has_left(tp), is_parsed;
	struct pending pending = {};

	if (conn->pulse.is_feed && conn->pulse.is_beating)
		return;
	/* Nobody waits for the reply to a request that its client gave up before the signal. */
	if (has_left && !(config->signalled_ns && conn->awaits_service))
		return;
	is_parsed = parser_pending(parser, tp->rcv_nxt - has_left, tp->snd_nxt, &pending);
	if (is_parsed ? pending.in_transaction && !pending.requests : conn->in_transaction) {
		loss->count = !has_left;
		loss->work_kind = WORK_TRANSACTION;
	} else if (is_parsed && loss->summary.is_exact) {
		loss_count_parsed(loss, &pending);
		/* A server may close on purpose, to refuse an upload or a head that is too slow. */
		if (loss->count == pending.arriving && !config->signalled_ns)
			loss->kind = LOSS_GUESSED;
	} else if (conn->awaits_service ||
		   (is_parsed ? pending.requests : tp->bytes_received > conn->answered_bytes)) {
		loss->kind = last_word_judge(conn, tp, config);
		loss->count = loss->kind != LOSS_KINDS;
	}
}

/* Separate from loss_note(), to keep the large record off the stack while parsers are queried. */
__noinline int loss_record(struct __sk_buff *skb, const struct conn *conn, const struct loss *loss)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);
	struct target_counters *counters = conn ? target_counters(conn->target) : NULL;
	struct found_loss found = {};
	enum treatment treatment;
	__u64 cookie;

	if (!tp || !counters || !loss)
		return 0;
	sock_closed_endpoints(tp, &found.work.local, &found.work.peer);
	treatment =
		rules_treat(target_rules(conn->target), found.work.local.port, &found.work.peer);
	/* On a port that is named a stream, a parser's state is from before those rules. */
	if (treatment == TREAT_IGNORE || (treatment == TREAT_STREAM && loss->summary.protocol))
		return 0;
	__sync_fetch_and_add(&counters->losses[bytes_within(loss->kind, LOSS_KINDS - 1)],
			     loss->count);

	found.target = conn->target;
	found.kind = loss->kind;
	found.work.kind = loss->work_kind;
	found.work.count = loss->count;
	if (conn->busy_since_ns)
		found.work.age_ns = bpf_ktime_get_ns() - conn->busy_since_ns;
	work_describe(&found.work, parser_find(tp), &loss->summary);
	cookie = bpf_get_socket_cookie(skb);
	bpf_map_update_elem(&losses, &cookie, &found, BPF_NOEXIST);
	return 0;
}

__noinline int loss_find(struct __sk_buff *skb, struct conn *conn, struct loss *loss)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);
	const struct target_config *config = conn ? target_config(conn->target) : NULL;
	const struct parser *parser;

	if (!tp || !loss || !config || !config->draining || conn->has_closed || conn->ignored)
		return false;
	conn->has_closed = true;
	parser = parser_find(tp);
	parser_describe(parser, &loss->summary);
	loss_judge(loss, conn, parser, tp, config);
	if (!loss->count)
		loss_count_held_back(loss, conn);
	conn->has_lost = loss->count;
	return conn->has_lost;
}

/* For a FIN or an RST from the service. */
__noinline int loss_note(struct __sk_buff *skb, struct conn *conn)
{
	struct loss loss = { .kind = LOSS_CUT, .work_kind = WORK_REQUEST };

	return loss_find(skb, conn, &loss) && loss_record(skb, conn, &loss);
}
