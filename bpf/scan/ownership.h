/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides which target a TCP socket belongs to, for the TCP iterator. */
#pragma once

#include "conn/adoptions.h"
#include "scan/scan.h"
#include "scan/tcp_state.h"

/* What a connection inherits from its listener. */
struct listener_key {
	__u64 cgroup_id;
	__u32 netns;
	struct endpoint local;
};

/* Names the target of a connection that is older than the mark on its listener. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct listener_key);
	__type(value, __u64);
} listener_targets SEC(".maps");

static void sock_listener_key(struct sock *sk, const struct endpoint *local,
			      struct listener_key *key)
{
	key->cgroup_id = BPF_CORE_READ(sk, sk_cgrp_data.cgroup, kn, id);
	key->netns = BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum);
	key->local = *local;
}

static __u64 listener_target(struct listener_key key)
{
	__u64 *target = bpf_map_lookup_elem(&listener_targets, &key);

	if (!target) {
		key.local = endpoint_wildcard(&key.local);
		target = bpf_map_lookup_elem(&listener_targets, &key);
	}
	if (!target) {
		/* IPv4 through a dual-stack listener. */
		key.local.addr[2] = 0;
		target = bpf_map_lookup_elem(&listener_targets, &key);
	}
	return target ? *target : 0;
}

static struct conn *conn_adopt(struct tcp_sock *tp, __u64 target)
{
	struct counts *counts = target_counts(target);
	struct conn *conn;

	if (!counts)
		return NULL;
	conn = conn_create(tp);
	if (!conn) {
		counts->lost++;
		return NULL;
	}
	conn->target = target;
	conn->missed_sample = 0;
	return conn;
}

static struct socket_owner *sock_owner(struct sock *sk)
{
	__u64 inode = sock_inode(sk);
	struct socket_owner *held = bpf_map_lookup_elem(&socket_owners, &inode);

	return held && held->sample == sample ? held : NULL;
}

/* Unmarks a listener that no target holds, so that the packet program leaves it alone. */
static void listener_disown(struct tcp_sock *tp, const struct listener_key *key)
{
	struct sock *sk = (struct sock *)tp;
	__u64 birth_target = sock_birth_target(sk);
	struct conn *conn = conn_find(tp);

	if (!conn && birth_target && !target_is_left_out(birth_target)) {
		conn = conn_create(tp);
		/* It may have been opened since the file iterator ran. The next sample tells. */
		if (conn)
			adoption_announce(conn);
	}
	if (!conn)
		return;
	conn->target = 0;
	if (!BPF_CORE_READ_BITFIELD_PROBED(&sk->__sk_common, skc_reuseport))
		bpf_map_delete_elem(&listener_targets, key);
}

/* The kernel copies a listener's mark to each new connection, which --no-follow must not cost. */
static __noinline void listener_unmark_if_unfollowed(struct tcp_sock *tp, __u64 target)
{
	const struct target_config *config = target_config(target);

	if (config && config->is_unfollowed)
		bpf_sk_storage_delete(&conns, tp);
}

/*
 * A queued connection has the mark that its listener had when it came, and the listener may have
 * changed hands since. Listeners in a reuseport group, or on different devices, can share a key.
 */
static __always_inline bool conn_goes_with_listener(struct tcp_sock *tp)
{
	struct sock *sk = (struct sock *)tp;

	return !sk->sk_socket && !tcp_has_sent_fin(tp) && !sk->__sk_common.skc_bound_dev_if &&
	       !BPF_CORE_READ_BITFIELD_PROBED(&sk->__sk_common, skc_reuseport);
}

/* Returns the state of a socket that some target serves on, or NULL. */
static __noinline struct conn *conn_claim(struct tcp_sock *tp, const struct listener_key *key)
{
	struct sock *sk = (struct sock *)tp;
	struct socket_owner *held = sock_owner(sk);
	struct conn *conn = conn_find(tp);

	if (held) {
		bool serves = conn || sock_serves(sk) || listener_target(*key);

		conn = serves ? conn_adopt(tp, held->target) : NULL;
		if (conn)
			conn->ignored = held->ignored;
		return conn;
	}
	if (conn && conn_goes_with_listener(tp))
		conn->target = listener_target(*key) ?: conn->target;
	/* The files of such a target were not scanned, so it may well hold the socket. */
	if (conn && target_is_left_out(conn->target))
		return NULL;
	if (sk->__sk_common.skc_state == BPF_TCP_LISTEN) {
		listener_disown(tp, key);
		return NULL;
	}
	if (!conn || (!conn->target && !conn->missed_sample))
		conn = conn_adopt(tp, listener_target(*key));

	/* It was accepted after the file iterator ran, or by an outsider. The next sample tells. */
	if (conn && sk->sk_socket) {
		if (conn->missed_sample && conn->missed_sample != sample)
			conn->target = 0;
		conn->missed_sample = sample;
	}
	return conn && conn->target ? conn : NULL;
}
