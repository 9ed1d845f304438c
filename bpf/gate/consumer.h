/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps new messages from a queue consumer, by dropping segments that TCP will send again.
 *
 * With a broker that pushes, the gate drops deliveries, and the broker requeues what was never
 * acknowledged. A broker that is pulled from forgets a message as it replies, so there the gate
 * drops the fetch.
 */
#pragma once

#include "abi/consumer.h"
#include "conn/rules.h"
#include "conn/summary.h"
#include "gate/inside.h"
#include "gate/worker.h"
#include "source/packet.h"

/* The agent writes these through mmap(), so an update cannot fail. */
struct consumer_slot consumer_gates[CONSUMER_GATES_MAX];
__u32 consumer_gate_slots; /* one more than the index of the last slot in use */

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, CONSUMER_CONNS_MAX);
	__type(key, struct consumer_key);
	__type(value, struct consumer_conn);
} consumer_conns SEC(".maps");

/* The gate that applies to a chunk, and the chunk's meaning in the broker's protocol. */
struct broker_match {
	struct delivery_tag tag;
	__u16 slot;
	__u8 mode; /* BROKER_NONE if no gate applies */
	__u8 protocol;
	__u8 meaning;
	bool is_classified; /* false if there was no memory for a parser */
};

/* The addresses are not taken from the packet, since at egress NAT has rewritten it already. */
static __always_inline void socket_name_read(const struct bpf_sock *sk, struct socket_name *name)
{
	name->local = endpoint_v4(sk->src_ip4, sk->src_port);
	name->peer = endpoint_v4(sk->dst_ip4, bpf_ntohs(sk->dst_port));
	name->ifindex = sk->bound_dev_if;
	if (sk->family == AF_INET6) {
#pragma unroll
		for (int i = 0; i < 4; i++) {
			name->local.addr[i] = ((const volatile __u32 *)sk->src_ip6)[i];
			name->peer.addr[i] = ((const volatile __u32 *)sk->dst_ip6)[i];
		}
	}
}

__noinline int slot_match(struct __sk_buff *skb, __u32 slot, struct broker_match *match)
{
	const struct consumer_slot *gate =
		&consumer_gates[bytes_within(slot, CONSUMER_GATES_MAX - 1)];
	struct bpf_sock *sk = packet_sock(skb);
	struct tcp_sock *tp = packet_tcp_sock(skb);
	struct socket_name name;

	if (!sk || !tp || !match || !gate->target)
		return false;
	/* An accepted socket keeps a copy of its listener's backlog limit. */
	if (gate->finds_workers && !((struct sock *)tp)->sk_max_ack_backlog) {
		match->mode = BROKER_ANY;
		match->protocol = PROTOCOL_REDIS;
		match->slot = slot;
		return true;
	}
	socket_name_read(sk, &name);
	for (int i = 0; i < BROKERS_MAX && gate->brokers[i].mode; i++) {
		__u32 differs = gate->brokers[i].at.port ^ name.peer.port;

		for (int word = 0; word < 4; word++)
			differs |= gate->brokers[i].at.addr[word] ^ name.peer.addr[word];
		if (!differs) {
			match->mode = gate->brokers[i].mode;
			match->protocol = gate->brokers[i].protocol;
			match->slot = slot;
			return true;
		}
	}
	return false;
}

struct gate_search {
	struct __sk_buff *skb;
	struct broker_match *match;
	__u64 target;
};

static long gate_try(__u64 slot, struct gate_search *search)
{
	return consumer_gates[bytes_within(slot, CONSUMER_GATES_MAX - 1)].target ==
		       search->target &&
	       slot_match(search->skb, slot, search->match);
}

/* True if the packet's socket leads to a broker that is gated for its target. */
__noinline int consumer_gate_find(struct __sk_buff *skb, struct broker_match *match)
{
	struct bpf_sock *sk = packet_sock(skb);
	struct gate_search search = { skb, match, sk ? sock_target(sk) : 0 };

	if (!match || !search.target)
		return false;
	bpf_loop(consumer_gate_slots, gate_try, &search, 0);
	return match->mode != BROKER_NONE;
}

/* This is a function of its own, so that its callers' stacks stay small. */
__noinline int consumer_conn_create(struct __sk_buff *skb, const struct broker_match *match)
{
	struct consumer_key key = { .cookie = bpf_get_socket_cookie(skb) };
	const struct bpf_sock *sk = packet_sock(skb);
	struct consumer_conn fresh = {};

	if (!sk || !match)
		return 0;
	key.slot = match->slot;
	fresh.mode = match->mode == BROKER_PUSH ? BROKER_PUSH : BROKER_PULL;
	socket_name_read(sk, &fresh.name);
	bpf_map_update_elem(&consumer_conns, &key, &fresh, BPF_NOEXIST);
	return 0;
}

static __always_inline struct consumer_conn *consumer_conn_get(struct __sk_buff *skb,
							       const struct broker_match *match,
							       bool creates)
{
	struct consumer_key key = { bpf_get_socket_cookie(skb), match->slot };
	struct consumer_conn *conn = bpf_map_lookup_elem(&consumer_conns, &key);

	if (conn || !creates)
		return conn;
	consumer_conn_create(skb, match);
	return bpf_map_lookup_elem(&consumer_conns, &key);
}

static bool gate_is_open(const struct consumer_slot *gate)
{
	return gate->state == CONSUMER_OPEN || gate->only_watches ||
	       bpf_ktime_get_ns() >= gate->expires_ns;
}

static void pull_note_reply(struct consumer_slot *gate, const struct consumer_conn *conn,
			    enum meaning meaning)
{
	if (gate->state >= CONSUMER_STOPPING && !conn->has_spoken && meaning != MEANS_EMPTY)
		gate->late_sender = conn->name.peer;
}

static bool pull_lets_out(const struct consumer_slot *gate, struct consumer_conn *conn,
			  enum meaning meaning, __u32 bytes)
{
	/* A pop in a transaction is not a wait for a job: Sidekiq's heartbeat has one. */
	bool fetches = meaning == MEANS_FETCH && !conn->in_transaction;

	if (fetches && !conn->holds_fetch) {
		conn->holds_fetch = true;
		conn->held_bytes = bytes;
	}
	/* What the seal held back stays held while the worker stops: it may be an unknown fetch. */
	conn->holds = conn->holds_fetch || gate->state == CONSUMER_SEALED ||
		      (gate->state == CONSUMER_STOPPING && conn->holds);
	if (conn->holds && !gate_is_open(gate))
		return false;
	conn->holds = conn->holds_fetch = false;
	if (meaning == MEANS_BEGIN || meaning == MEANS_COMMIT)
		conn->in_transaction = meaning == MEANS_BEGIN;
	conn->has_spoken = !fetches;
	if (meaning != MEANS_HEARTBEAT)
		conn->worked_ns = bpf_ktime_get_ns();
	return true;
}

/*
 * When the worker sends a command that needs a reply, the gate opens until its next
 * acknowledgement. Otherwise a job that waits for that reply would stall.
 */
static void push_note_command(struct consumer_conn *conn, const struct broker_match *match)
{
	const struct delivery_tag *tag = &match->tag;

	if (match->meaning == MEANS_HEARTBEAT)
		return;
	conn->worked_ns = bpf_ktime_get_ns();
	conn->asks = match->meaning != MEANS_DONE;
	conn->has_acknowledged |= match->meaning == MEANS_DONE;
	if (tag->number &&
	    (tag->channel != conn->acknowledged.channel || tag->number > conn->acknowledged.number))
		conn->acknowledged = *tag;
}

static bool push_lets_in(const struct consumer_slot *gate, struct consumer_conn *conn,
			 const struct broker_match *match, __u32 ack)
{
	bool is_reply = match->meaning == MEANS_REPLY;

	if (match->meaning == MEANS_HEARTBEAT && !conn->holds)
		return true;
	/* A reply to a command that we missed is stuck behind a held delivery, so open the gate. */
	conn->asks |= is_reply && conn->holds;
	if (gate_is_open(gate) || (gate->state != CONSUMER_SEALED && (conn->asks || is_reply))) {
		conn->holds = false;
		conn->worked_ns = bpf_ktime_get_ns();
		return true;
	}
	if (!conn->holds) {
		conn->withheld = match->tag;
		conn->withheld_ns = bpf_ktime_get_ns();
	}
	conn->holds = true;
	conn->dropped_ack = ack;
	return false;
}

/* Notes what may be a fetch, or the end of one. Returns true if its connection needs state. */
__noinline int worker_is_found(struct __sk_buff *skb, const struct broker_match *match)
{
	struct bpf_sock *sk = packet_sock(skb);
	struct consumer_slot *gate;
	struct socket_name name;

	if (!sk || !match)
		return false;
	gate = &consumer_gates[bytes_within(match->slot, CONSUMER_GATES_MAX - 1)];
	socket_name_read(sk, &name);
	if (target_ignores(gate->target, 0, &name.peer))
		return false;
	if (match->tag.fetch.sort == FETCH_UNPROVEN) {
		gate->unproven = name.peer;
		return false;
	}
	gate->has_conns = true;
	return true;
}

/* Its place in the stream tells the agent which fetch it ends, even one from before the gate. */
static __always_inline void empty_reply_note(struct __sk_buff *skb, struct consumer_conn *conn,
					     const struct chunk *chunk)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);

	if (!tp || conn->came_empty || chunk->seq != tp->rcv_nxt)
		return;
	conn->came_empty_at = tp->bytes_received;
	conn->came_empty = true;
}

static __always_inline bool worker_gate_passes(struct __sk_buff *skb, struct consumer_slot *gate,
					       const struct chunk *chunk,
					       const struct broker_match *match)
{
	bool is_noted =
		match->tag.fetch.sort && (chunk->from_client || gate->state != CONSUMER_GATED);
	struct consumer_conn *conn =
		consumer_conn_get(skb, match, is_noted && worker_is_found(skb, match));

	gate->queue_was_empty |= match->tag.fetch.sort == FETCH_CAME_EMPTY;
	if (!conn)
		return true;

	if (chunk->from_client)
		return worker_lets_out(gate, conn, &match->tag.fetch, chunk->bytes,
				       gate_is_open(gate));
	if (is_noted)
		empty_reply_note(skb, conn, chunk);
	worker_note_reply(gate, conn, match->meaning, bpf_ktime_get_ns());
	return true;
}

__noinline int consumer_gate_passes(struct __sk_buff *skb, const struct chunk *chunk,
				    const struct broker_match *match)
{
	struct consumer_slot *gate;
	struct consumer_conn *conn;

	if (!chunk || !match)
		return true;
	gate = &consumer_gates[bytes_within(match->slot, CONSUMER_GATES_MAX - 1)];
	if (match->mode == BROKER_ANY)
		return worker_gate_passes(skb, gate, chunk, match);
	conn = consumer_conn_get(skb, match, true);
	if (!conn || !match->is_classified)
		gate->is_incomplete = true;
	if (!conn)
		return true;

	if (match->mode == BROKER_PULL && chunk->from_client)
		return pull_lets_out(gate, conn, match->meaning, chunk->bytes);
	if (match->mode == BROKER_PULL)
		pull_note_reply(gate, conn, match->meaning);
	else if (chunk->from_client)
		push_note_command(conn, match);
	else
		return push_lets_in(gate, conn, match, chunk->ack);
	return true;
}
