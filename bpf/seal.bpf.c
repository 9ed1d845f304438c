// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Keeps new work out between the last look and the signal. Packets are dropped, never answered,
 * so if the seal is lifted their senders retransmit and are served as if nothing had happened.
 */
#include "watch.h"

#include "segment.h"

static __u64 sock_target(struct bpf_sock *sk)
{
	for (int level = 0; level < TARGET_DEPTH_MAX; level++) {
		__u64 id = bpf_sk_ancestor_cgroup_id(sk, level);

		if (!id || target_orders(id))
			return id;
	}
	return 0;
}

/* So that the connections of a listener opened between two looks are followed from birth. */
static struct conn *listener_adopt(struct bpf_sock *sk)
{
	__u64 target = sock_target(sk);
	struct conn *conn = target ? conn_create(sk) : NULL;

	if (conn)
		conn->target = target;
	return conn;
}

/* The parts of a service must reach each other until the end, and while they shut down. */
static bool sent_from_inside(struct __sk_buff *skb, const struct segment *segment, __u64 target)
{
	struct bpf_sock_tuple back = {};
	struct bpf_sock *sender;
	bool inside;

	if (endpoint_is_v4(&segment->source)) {
		back.ipv4.saddr = segment->dest.addr[3];
		back.ipv4.daddr = segment->source.addr[3];
		back.ipv4.sport = bpf_htons(segment->dest.port);
		back.ipv4.dport = bpf_htons(segment->source.port);
		sender = bpf_sk_lookup_tcp(skb, &back, sizeof(back.ipv4), BPF_F_CURRENT_NETNS, 0);
	} else {
		__builtin_memcpy(back.ipv6.saddr, segment->dest.addr, sizeof(back.ipv6.saddr));
		__builtin_memcpy(back.ipv6.daddr, segment->source.addr, sizeof(back.ipv6.daddr));
		back.ipv6.sport = bpf_htons(segment->dest.port);
		back.ipv6.dport = bpf_htons(segment->source.port);
		sender = bpf_sk_lookup_tcp(skb, &back, sizeof(back.ipv6), BPF_F_CURRENT_NETNS, 0);
	}
	if (!sender)
		return false;
	inside = sender->state != BPF_TCP_LISTEN && sock_target(sender) == target;
	bpf_sk_release(sender);
	return inside;
}

static bool starts_request(struct bpf_sock *sk, const struct conn *conn,
			   const struct orders *orders, const struct segment *segment)
{
	struct bpf_tcp_sock *tp = bpf_tcp_sock(sk);

	/* A service that says goodbye (a close frame, a GOAWAY) may wait for the answer. */
	if (orders->signalled_ns && conn->spoke_ns >= orders->signalled_ns)
		return false;
	return tp && segment->payload_bytes &&
	       !conn_owes_reply(conn, tp->bytes_received, sk->state);
}

SEC("cgroup_skb/ingress")
int seal_requests(struct __sk_buff *skb)
{
	struct bpf_sock *sk = packet_sock(skb);
	const struct orders *orders;
	struct segment segment;
	struct conn *conn;
	bool listens, is_new;

	if (!sk || sk->protocol != IPPROTO_TCP)
		return PACKET_PASS;
	listens = sk->state == BPF_TCP_LISTEN;
	conn = conn_find(sk);
	if (!conn && listens)
		conn = listener_adopt(sk);
	if (!conn)
		return PACKET_PASS;

	orders = target_orders(conn->target);
	if (!orders || !(listens ? orders->hold_syns : orders->sealed))
		return PACKET_PASS;
	if (!segment_parse(skb, &segment))
		return PACKET_PASS;

	is_new = listens ? segment.opens : starts_request(sk, conn, orders, &segment);
	return is_new && !sent_from_inside(skb, &segment, conn->target) ? PACKET_DROP : PACKET_PASS;
}
