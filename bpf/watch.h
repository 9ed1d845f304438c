/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The maps of the watch object. It is linked from three iterators that take a census (tasks,
 * files, tcp, in that order) and two packet hooks (follow, seal). One copy serves every target.
 */
#pragma once

#include "kernel_types.h"

#include "abi/watch.h"

/* Kept on each TCP socket that a target serves on. A listener hands its copy down. */
struct conn {
	__u64 target; /* 0: turned out to be somebody else's */
	__u64 answered_bytes; /* tcp_sock.bytes_received when the service last spoke */
	__u64 spoke_ns;
	__u64 busy_since_ns;
	__u64 missed_look; /* the look that first found it open, but not in the target's hands */
	__u32 segs_seen; /* tcp_sock.data_segs_out, as far as answered_bytes accounts for it */
	__u8 doubtful_replies; /* it is unverified until the hook has seen this many more */
	bool resumed; /* the service last spoke after a pause, with no new request */
};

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
	__type(value, struct orders);
} targets SEC(".maps") __weak;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TARGETS_MAX);
	__type(key, __u64);
	__type(value, struct tally);
} tallies SEC(".maps") __weak;

static __always_inline struct conn *conn_find(void *sk)
{
	return bpf_sk_storage_get(&conns, sk, NULL, 0);
}

static __always_inline struct conn *conn_create(void *sk)
{
	return bpf_sk_storage_get(&conns, sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
}

static __always_inline struct orders *target_orders(__u64 target)
{
	return bpf_map_lookup_elem(&targets, &target);
}

static __always_inline void target_mark_active(__u64 target, __u64 when_ns)
{
	struct tally *tally = bpf_map_lookup_elem(&tallies, &target);

	/* With a coarse clock this dirties the shared line once a tick, not once a packet. */
	if (tally && tally->active_ns < when_ns)
		tally->active_ns = when_ns;
}

/* A FIN takes up a sequence number, and the kernel counts it as a received byte. */
static __always_inline bool tcp_got_fin(__u32 state)
{
	return state == BPF_TCP_CLOSE_WAIT || state == BPF_TCP_LAST_ACK || state == BPF_TCP_CLOSING;
}

static __always_inline bool conn_owes_reply(const struct conn *conn, __u64 bytes_received,
					    __u32 state)
{
	return bytes_received > conn->answered_bytes + tcp_got_fin(state);
}
