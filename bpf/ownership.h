/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which target a TCP socket belongs to. For the third pass. */
#pragma once

#include "census.h"

/* What a connection inherits from its listener. */
struct lineage {
	__u64 cgroup_id;
	__u32 netns;
	struct endpoint local;
};

/* Names the target of a connection that is older than the mark on its listener. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct lineage);
	__type(value, __u64);
} lineages SEC(".maps");

static void sock_lineage(struct sock *sk, const struct endpoint *local, struct lineage *lineage)
{
	lineage->cgroup_id = BPF_CORE_READ(sk, sk_cgrp_data.cgroup, kn, id);
	lineage->netns = BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum);
	lineage->local = *local;
}

static __u64 lineage_target(struct lineage lineage)
{
	__u64 *target = bpf_map_lookup_elem(&lineages, &lineage);

	if (!target) {
		lineage.local = endpoint_wildcard(&lineage.local);
		target = bpf_map_lookup_elem(&lineages, &lineage);
	}
	if (!target) {
		/* IPv4 through a dual-stack listener. */
		lineage.local.addr[2] = 0;
		target = bpf_map_lookup_elem(&lineages, &lineage);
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
	conn->missed_look = 0;
	return conn;
}

static struct holding *sock_holding(struct sock *sk)
{
	__u64 inode = sock_inode(sk);
	struct holding *held = bpf_map_lookup_elem(&holdings, &inode);

	return held && held->look == look ? held : NULL;
}

/* One that was made in a target and has passed to somebody else: keep the hooks off it. */
static void listener_disown(struct tcp_sock *tp, const struct lineage *lineage)
{
	struct sock *sk = (struct sock *)tp;
	struct conn *conn = sock_birth_target(sk) ? conn_create(tp) : conn_find(tp);

	if (!conn)
		return;
	conn->target = 0;
	if (!BPF_CORE_READ_BITFIELD_PROBED(&sk->__sk_common, skc_reuseport))
		bpf_map_delete_elem(&lineages, lineage);
}

/* The state of a socket that some target serves on, or NULL. */
static struct conn *conn_claim(struct tcp_sock *tp, const struct lineage *lineage)
{
	struct sock *sk = (struct sock *)tp;
	struct holding *held = sock_holding(sk);
	struct conn *conn = conn_find(tp);

	if (held) {
		bool serves = conn || sock_serves(sk) || lineage_target(*lineage);

		conn = serves ? conn_adopt(tp, held->target) : NULL;
		if (conn)
			conn->ignored = held->ignored;
		return conn;
	}
	if (sk->__sk_common.skc_state == BPF_TCP_LISTEN) {
		listener_disown(tp, lineage);
		return NULL;
	}
	if (!conn || (!conn->target && !conn->missed_look))
		conn = conn_adopt(tp, lineage_target(*lineage));

	/* Accepted since the second pass, or by an outsider: the next look will tell. */
	if (conn && sk->sk_socket) {
		if (conn->missed_look && conn->missed_look != look)
			conn->target = 0;
		conn->missed_look = look;
	}
	return conn && conn->target ? conn : NULL;
}
