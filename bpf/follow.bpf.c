// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Who spoke last. The kernel already counts the bytes that a connection has received, so it is
 * enough to note that count whenever the service sends: anything beyond it is owed a reply.
 */
#include "watch.h"

#include "segment.h"

/* Writes that are further apart than this are a stream, not one reply in pieces. */
#define PAUSE_NS 20000000

static bool starts_tls(struct __sk_buff *skb, const struct segment *segment)
{
	const __be16 handshake_record = bpf_htons(0x1603);
	__be16 head = 0;

	bpf_skb_load_bytes(skb, skb->len - segment->payload_bytes, &head, sizeof(head));
	return head == handshake_record;
}

static void reply_begins(struct __sk_buff *skb, const struct segment *segment, struct conn *conn)
{
	struct tally *tally = bpf_map_lookup_elem(&tallies, &conn->target);

	/* Neither the server's hello nor the tickets that follow it answer a request. */
	if (!conn->answered_bytes && starts_tls(skb, segment))
		conn->doubtful_replies = 2;
	else if (conn->doubtful_replies)
		conn->doubtful_replies--;
	conn->busy_since_ns = 0;
	conn->resumed = false;
	if (tally)
		__sync_fetch_and_add(&tally->replies, 1);
}

SEC("cgroup_skb/egress")
int follow_replies(struct __sk_buff *skb)
{
	struct bpf_sock *sk = packet_sock(skb);
	struct bpf_tcp_sock *tp;
	struct segment segment;
	struct conn *conn;
	__u64 now_ns;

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

	now_ns = bpf_ktime_get_coarse_ns();
	if (conn->answered_bytes != tp->bytes_received)
		reply_begins(skb, &segment, conn);
	else if (conn->segs_seen && now_ns - conn->spoke_ns > PAUSE_NS)
		conn->resumed = true;
	conn->answered_bytes = tp->bytes_received;
	conn->segs_seen = tp->data_segs_out;
	conn->spoke_ns = now_ns;
	target_mark_active(conn->target, now_ns);
	return PACKET_PASS;
}
