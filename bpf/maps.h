/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The maps that the scan and the packet program share. One copy serves every target. */
#pragma once

#include "kernel_types.h"

#include "abi/conn.h"
#include "abi/target.h"
#include "conn/storage.h"

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC | BPF_F_CLONE);
	__type(key, int);
	__type(value, struct conn);
} conns SEC(".maps") __weak;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TARGETS_MAX);
	__type(key, __u64);
	__type(value, struct target_config);
} config_map SEC(".maps") __weak;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TARGETS_MAX);
	__type(key, __u64);
	__type(value, struct target_counters);
} counters_map SEC(".maps") __weak;

/* The details behind target_counters.losses, until the agent takes them. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 10 * BLOCKERS_MAX);
	__type(key, __u64);
	__type(value, struct found_loss);
} losses SEC(".maps") __weak;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, OUTBOUND_SESSIONS_MAX);
	__type(key, __u64);
	__type(value, struct outbound_session);
} outbound_sessions SEC(".maps") __weak;

static __always_inline struct conn *conn_find(void *sk)
{
	return bpf_sk_storage_get(&conns, sk, NULL, 0);
}

static __always_inline struct conn *conn_create(void *sk)
{
	return bpf_sk_storage_get(&conns, sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
}

static __always_inline struct target_config *target_config(__u64 target)
{
	return bpf_map_lookup_elem(&config_map, &target);
}

static __always_inline struct target_counters *target_counters(__u64 target)
{
	return bpf_map_lookup_elem(&counters_map, &target);
}

static __always_inline struct target_counters *target_mark_active(__u64 target, __u64 when_ns)
{
	struct target_counters *counters = target_counters(target);

	/* With a coarse clock this dirties the shared cache line once a tick, not once a packet. */
	if (counters && counters->active_ns < when_ns)
		counters->active_ns = when_ns;
	return counters;
}

static __always_inline void sock_endpoints(struct sock_common *skc, struct endpoint *local,
					   struct endpoint *peer)
{
	*local = endpoint_v4(BPF_CORE_READ(skc, skc_rcv_saddr), BPF_CORE_READ(skc, skc_num));
	*peer = endpoint_v4(BPF_CORE_READ(skc, skc_daddr),
			    bpf_ntohs(BPF_CORE_READ(skc, skc_dport)));
	if (bpf_core_field_exists(skc->skc_v6_daddr) &&
	    BPF_CORE_READ(skc, skc_family) == AF_INET6) {
		bpf_core_read(local->addr, sizeof(local->addr), &skc->skc_v6_rcv_saddr);
		bpf_core_read(peer->addr, sizeof(peer->addr), &skc->skc_v6_daddr);
	}
}

/* An MPTCP subflow carries only some of the bytes. */
static __always_inline bool tcp_is_subflow(struct tcp_sock *tp)
{
	return bpf_core_field_exists(tp->is_mptcp) && BPF_CORE_READ_BITFIELD_PROBED(tp, is_mptcp);
}

/* A FIN takes up a sequence number, and the kernel counts it as a received byte. */
static __always_inline bool tcp_got_fin(__u32 state)
{
	return state == BPF_TCP_CLOSE_WAIT || state == BPF_TCP_LAST_ACK || state == BPF_TCP_CLOSING;
}

/* The length of the peer's latest segment, which is 0 if that was a bare ACK. */
static __always_inline __u32 tcp_last_heard_bytes(const struct tcp_sock *tp)
{
	return tp->rcv_nxt - tp->snd_wl1;
}

/*
 * How much the client has sent since the service last did. If that is not known, as on a connection
 * older than the attach, returns the length of the client's last segment.
 */
static __always_inline __u32 conn_last_word_bytes(const struct conn *conn,
						  const struct tcp_sock *tp)
{
	return conn->answered_bytes ? tp->bytes_received - conn->answered_bytes :
				      tcp_last_heard_bytes(tp);
}
