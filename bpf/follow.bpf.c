// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Who spoke last. The kernel already counts the bytes that a connection has received, so it is
 * enough to note that count whenever the service sends: anything beyond it is owed a reply.
 */
#include "watch.h"

#include "segment.h"

SEC("cgroup_skb/egress")
int follow_replies(struct __sk_buff *skb)
{
	struct bpf_sock *sk = packet_sock(skb);
	struct bpf_tcp_sock *tp;
	struct segment segment;
	struct conn *conn;

	conn = sk ? conn_find(sk) : NULL;
	if (!conn)
		return PACKET_PASS;
	tp = bpf_tcp_sock(sk);
	if (!tp || tp->data_segs_out == conn->segs_seen)
		return PACKET_PASS;
	if (!segment_parse(skb, &segment) || !segment.payload_bytes)
		return PACKET_PASS;

	/* A retransmission answers nothing. */
	if ((__s32)(segment.seq + segment.payload_bytes - tp->snd_nxt) <= 0) {
		if (conn->segs_seen)
			conn->segs_seen = tp->data_segs_out;
		return PACKET_PASS;
	}

	if (conn->answered_bytes != tp->bytes_received)
		conn->busy_since_ns = 0;
	conn->answered_bytes = tp->bytes_received;
	conn->segs_seen = tp->data_segs_out;
	conn->guessed = false;
	conn->spoke_ns = bpf_ktime_get_coarse_ns();
	target_mark_active(conn->target, conn->spoke_ns);
	return PACKET_PASS;
}
