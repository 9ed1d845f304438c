// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Refuses new TCP connections. sk_lookup cannot tell which network namespace it runs in, so there
 * is a copy for each target and namespace; it uses no CO-RE, which keeps a copy cheap to load.
 */
#include "latch.h"
#include "liveness.h"
#include "segment.h"

#define AF_INET 2

/* Long enough for a handshake. Each retransmitted SYN renews it. */
#define INSIDER_PASS_NS 1000000000ULL

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, GATE_DOORS_MAX);
	__type(key, struct endpoint);
	__type(value, struct door);
} doors SEC(".maps");

struct attempt {
	struct endpoint source;
	struct endpoint dest;
};

/* Connections that the target itself is opening: its proxy must still reach its application. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct attempt);
	__type(value, __u64);
} insiders SEC(".maps");

SEC("cgroup_skb/egress")
int gate_note_insider(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;
	struct segment segment;

	if (sk && sk->state == BPF_TCP_SYN_SENT && segment_parse(skb, &segment)) {
		struct attempt attempt = { segment.source, segment.dest };
		__u64 expires_ns = bpf_ktime_get_ns() + INSIDER_PASS_NS;

		bpf_map_update_elem(&insiders, &attempt, &expires_ns, BPF_ANY);
	}
	return PACKET_PASS;
}

static bool door_refuses(const struct door *door, __u32 ifindex)
{
	if (door->ifindex && door->ifindex != ifindex)
		return false;
	for (__u32 i = 0; i < DOOR_LISTENERS_MAX && i < door->listener_count; i++)
		if (listener_lives(&door->listeners[i]))
			return true;
	return false;
}

static struct attempt lookup_attempt(struct bpf_sk_lookup *ctx)
{
	struct attempt attempt = {
		.source = endpoint_v4(ctx->remote_ip4, bpf_ntohs(ctx->remote_port)),
		.dest = endpoint_v4(ctx->local_ip4, ctx->local_port),
	};

	if (ctx->family != AF_INET) {
#pragma unroll
		for (int i = 0; i < 4; i++) {
			attempt.source.addr[i] = ((volatile __u32 *)ctx->remote_ip6)[i];
			attempt.dest.addr[i] = ((volatile __u32 *)ctx->local_ip6)[i];
		}
	}
	return attempt;
}

SEC("sk_lookup")
int gate_refuse_tcp(struct bpf_sk_lookup *ctx)
{
	struct attempt attempt;
	struct door *door;
	__u64 *expires_ns;

	if (ctx->protocol != IPPROTO_TCP || !latch_closed())
		return SK_PASS;

	/* As the kernel chooses a listener: the exact address, else the wildcard. */
	attempt = lookup_attempt(ctx);
	door = bpf_map_lookup_elem(&doors, &attempt.dest);
	if (!door) {
		struct endpoint any = endpoint_wildcard(&attempt.dest);

		door = bpf_map_lookup_elem(&doors, &any);
	}
	if (!door || !door_refuses(door, ctx->ingress_ifindex))
		return SK_PASS;

	expires_ns = bpf_map_lookup_elem(&insiders, &attempt);
	return expires_ns && bpf_ktime_get_ns() < *expires_ns ? SK_PASS : SK_DROP;
}
