/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Describes a TCP connection that the target opened. The file iterator does not lock the socket. */
#pragma once

#include "scan/scan.h"
#include "scan/turns.h"

/* A blocked thread's wait queue entry has `private` set. epoll's permanent entry does not. */
static bool sock_is_awaited(struct sock *sk)
{
	struct socket_wq *queue = BPF_CORE_READ(sk, sk_wq);
	struct list_head *first = BPF_CORE_READ(queue, wait.head.next);
	struct wait_queue_entry *waiter =
		(void *)first - bpf_core_field_offset(struct wait_queue_entry, entry);

	return queue && first != &queue->wait.head && BPF_CORE_READ(waiter, private);
}

static __always_inline void outbound_describe_session(struct found_outbound *out)
{
	const struct outbound_session *session =
		bpf_map_lookup_elem(&outbound_sessions, &out->cookie);

	if (!session)
		return;
	out->protocol = session->protocol;
	out->awaits_reply = session->awaits_reply;
	out->in_transaction = session->in_transaction;
	out->is_parked = session->is_parked;
	out->is_unsure = session->is_unsure;
	out->has_open_message = session->has_open_message;
	out->is_encrypted = session->is_encrypted;
	out->is_subscriber = session->is_subscriber;
	out->request = session->request;
}

static __noinline bool report_outbound(struct bpf_iter_meta *meta, struct sock *sk,
				       const struct socket_owner *held, struct finding *found)
{
	struct tcp_sock *tp = (struct tcp_sock *)sk;
	struct found_outbound *out = &found->outbound;
	struct sock_common *skc = &sk->__sk_common;
	__u32 heard, spoke, snd_nxt, snd_una, rcv_nxt;

	if (BPF_CORE_READ(sk, sk_protocol) != IPPROTO_TCP || !BPF_CORE_READ(skc, skc_dport))
		return true;
	found->type = FOUND_OUTBOUND;
	out->inode = sock_inode(sk);
	out->cookie = BPF_CORE_READ(skc, skc_cookie.counter);
	out->through = held->through;
	sock_endpoints(skc, &out->local, &out->peer);
	out->netns = BPF_CORE_READ(skc, skc_net.net, ns.inum);
	out->state = BPF_CORE_READ(skc, skc_state);
	out->is_foreign = sock_birth_target(sk) != found->target;
	out->is_awaited = sock_is_awaited(sk);

	heard = BPF_CORE_READ((struct inet_connection_sock *)sk, icsk_ack.lrcvtime);
	spoke = BPF_CORE_READ(tp, lsndtime);
	snd_una = BPF_CORE_READ(tp, snd_una);
	snd_nxt = BPF_CORE_READ(tp, snd_nxt);
	rcv_nxt = BPF_CORE_READ(tp, rcv_nxt);
	out->write_seq = BPF_CORE_READ(tp, write_seq);
	out->sent_bytes = BPF_CORE_READ(tp, bytes_sent) - BPF_CORE_READ(tp, bytes_retrans);
	out->received_bytes = BPF_CORE_READ(tp, bytes_received);
	out->unsent_bytes = out->write_seq - snd_nxt;
	out->unacked_bytes = out->write_seq - snd_una;
	out->unread_bytes = rcv_nxt - BPF_CORE_READ(tp, copied_seq);
	out->last_heard_bytes = rcv_nxt - BPF_CORE_READ(tp, snd_wl1);
	out->segs_out = BPF_CORE_READ(tp, data_segs_out);
	out->segs_in = BPF_CORE_READ(tp, data_segs_in);
	out->spoke_ago_ns = jiffies_ago_ns(spoke);
	out->heard_ago_ns = jiffies_ago_ns(heard);
	out->spoke_last = out->segs_out &&
			  !peer_spoke_last(heard, spoke, out->last_heard_bytes, snd_nxt - snd_una);
	outbound_describe_session(out);
	recall_prepare((__u64)sk);
	if (held->last.recall == RECALL_FETCH && out->spoke_last &&
	    (!out->protocol || out->is_unsure || out->is_parked)) {
		out->recall = RECALL_FETCH;
		out->waiter = held->last.waiter;
	}
	return report(meta, found);
}
