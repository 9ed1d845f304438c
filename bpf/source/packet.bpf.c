// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The packet program: the source that hands the tracker each TCP payload of a target's cgroup. */
#include "source/packet.h"

#include "abi/audit.h"
#include "conn/dispatch.h"
#include "conn/inbound.h"
#include "conn/loss.h"
#include "conn/outbound.h"
#include "source/tls/wire.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* Whether the slot AUDIT_PROGRAM is filled. */
bool has_audit;

/* Indexed by enum protocol. The agent fills a slot once that protocol's parser is loaded. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, AUDIT_PROGRAM + 1);
	__type(key, __u32);
	__type(value, __u32);
} parser_programs SEC(".maps");

/* A tail call replaces only the function that makes it, so the parser returns to our caller. */
__noinline int source_run_parser(source_t *source, __u32 protocol)
{
	bpf_tail_call(source, &parser_programs, protocol);
	return 0;
}

/* False if the packet is to be dropped. */
static __always_inline bool payload_follow(struct __sk_buff *skb, struct bpf_sock *sk,
					   struct chunk *chunk)
{
	struct conn *conn = conn_find(sk);

	return conn ? inbound_follow(skb, conn, chunk) : outbound_follow(skb, chunk);
}

/* For a chunk that was dropped. A request may cross the service's FIN, but so may any goodbye. */
__noinline int loss_note_dropped(struct __sk_buff *skb, struct conn *conn,
				 const struct chunk *chunk)
{
	struct loss loss = { .count = 1, .kind = LOSS_HELD_BACK, .work_kind = WORK_REQUEST };

	if (!conn || !conn->has_closed || conn->has_lost || !conn->held_back_request ||
	    !looks_like_request(skb, chunk))
		return 0;
	conn->has_lost = true;
	return loss_record(skb, conn, &loss);
}

static __always_inline bool packet_passes(struct __sk_buff *skb)
{
	struct chunk chunk = { .is_incoming = skb->ingress_ifindex };
	struct bpf_sock *sk = packet_sock(skb);
	bool has_payload;

	if (!sk || sk->protocol != IPPROTO_TCP)
		return true;
	if (sk->state == BPF_TCP_LISTEN)
		return !chunk.is_incoming || !seal_bars_connection(skb, sk);

	has_payload = chunk_locate(skb, &chunk);
	if (has_tls_probes && (has_payload || chunk.closes))
		tls_follow(skb, conn_find(sk), &chunk);
	if (has_payload && !payload_follow(skb, sk, &chunk)) {
		loss_note_dropped(skb, conn_find(sk), &chunk);
		return false;
	}
	if (chunk.closes)
		outbound_forget(skb, sk);
	if (chunk.closes && !chunk.is_incoming)
		loss_note(skb, conn_find(sk));
	if (has_audit &&
	    (chunk.is_incoming ? has_payload && sk->state != BPF_TCP_ESTABLISHED : chunk.closes))
		source_run_parser(skb, AUDIT_PROGRAM);
	return true;
}

/* This one program is attached at egress too, so that the code is verified only once. */
SEC("cgroup_skb/ingress")
int follow(struct __sk_buff *skb)
{
	return packet_verdict(packet_passes(skb));
}
