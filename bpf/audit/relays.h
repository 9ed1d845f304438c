/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A service may be a proxy and its backend, and then one request is pending on two connections. The
 * inner one is a loss only if the proxy lives to answer with an error. If the proxy dies too, in
 * either order, the outer one counts.
 */
#pragma once

#include "audit/parts.h"
#include "conn/loss.h"

#define RELAYS_MAX 4096
/* A proxy that has lived this long after its backend's close has answered. */
#define RELAY_NS 1000000000

struct relay_key {
	__u64 target;
	__u32 client_port;
	__u32 server_port;
};

/* What the end that closed first has left for the other. */
struct relay {
	__u64 closed_ns;
	__u64 part; /* the backend's; 0 if the proxy closed first */
	__u32 kind;
	__u32 count;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, RELAYS_MAX);
	__type(key, struct relay_key);
	__type(value, struct relay);
} relays SEC(".maps");

static __always_inline void relay_note_loss(const struct relay_key *key, __u64 part, __u32 kind,
					    __u32 count)
{
	struct relay relay = { bpf_ktime_get_ns(), part, kind, count };

	bpf_map_update_elem(&relays, key, &relay, BPF_ANY);
}

/* Whether the client that has hung up since then was the service's own proxy. */
static __always_inline bool relay_has_hung_up(const struct relay_key *key, __u64 since_ns)
{
	const struct relay *relay = bpf_map_lookup_elem(&relays, key);

	return relay && !relay->part && relay->closed_ns >= since_ns;
}

static __always_inline void relay_retract(const struct relay *relay, const struct relay_key *key)
{
	struct audited_part *part = part_find(relay->part);
	struct audit_event *event;

	if (!part)
		return;
	__sync_fetch_and_sub(&part->losses[bytes_within(relay->kind, LOSS_KINDS - 1)],
			     relay->count);
	event = event_begin(AUDIT_RETRACTION, ROOM_FOR_DEATH,
			    &(struct part_id){ key->target, relay->part }, part);
	if (!event)
		return;
	event->loss.work.peer.port = key->client_port;
	event->loss.work.local.port = key->server_port;
	event_send(event);
}

/* For the FIN or RST of a connection that a stopping service had opened. */
__noinline int relay_note_hangup(struct __sk_buff *skb, __u32 is_dying)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);
	struct relay hangup = { .closed_ns = bpf_ktime_get_ns() }, *known;
	struct endpoint local, peer;
	struct relay_key key;
	struct part_id id;

	if (!tp || !part_locate((__u64)BPF_CORE_READ((struct sock *)tp, sk_cgrp_data.cgroup), &id))
		return 0;
	sock_closed_endpoints(tp, &local, &peer);
	key = (struct relay_key){ id.target, local.port, peer.port };
	known = bpf_map_lookup_elem(&relays, &key);
	if (known && known->part && is_dying && hangup.closed_ns - known->closed_ns < RELAY_NS)
		relay_retract(known, &key);
	bpf_map_update_elem(&relays, &key, &hangup, BPF_ANY);
	return 0;
}
