// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Stands in front of the packet program for an agent that watches for long. While a target is not
 * being drained, the shortcut itself deals with bare ACKs and ordinary HTTP/1, and leaves the state
 * that `follow` would. Every other packet goes on to `follow`.
 *
 * With the mitigations of some CPUs each return takes 20 ns, so nearly everything here is inlined.
 */
#define PROTOCOL_QUERIES_ONLY

#include "proto/http1/shortcut.h"

#include "conn/turns.h"
#include "source/handover.h"
#include "source/packet.h"

#define CACHE_LINE_BYTES 64

extern __u32 consumer_gate_slots;
extern bool has_tls_probes;
extern bool has_audit;

/* The agent sets this. It spares an outbound packet the search for its target. */
bool some_target_is_drained;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SHORTCUT_SLOTS);
	__type(key, __u32);
	__type(value, struct shortcut_slot);
} shortcut_slots SEC(".maps");

struct scratch {
	__u64 is_in_use;
	__u64 jiffies;
	__u64 now_ns; /* as of `jiffies` */
	struct excerpt excerpt;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

/* NULL unless the target's packets may take the shortcut. */
static __always_inline struct shortcut_slot *slot_find(__u64 target)
{
	for (__u32 probe = 0; probe < SHORTCUT_PROBES; probe++) {
		__u32 index = shortcut_slot_index(target, probe);
		struct shortcut_slot *slot = bpf_map_lookup_elem(&shortcut_slots, &index);

		if (slot && slot->target == target)
			return slot->is_open ? slot : NULL;
	}
	return NULL;
}

/* A packet may interrupt another on its CPU, and then finds the scratch in use. */
static __always_inline struct scratch *scratch_take(void)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &(__u32){ 0 });

	return scratch && !__sync_lock_test_and_set(&scratch->is_in_use, true) ? scratch : NULL;
}

static __always_inline void scratch_give_back(struct scratch *scratch)
{
	asm volatile("" ::: "memory");
	scratch->is_in_use = false;
}

/* The coarse clock moves once a jiffy, and the verifier turns bpf_jiffies64() into a load. */
static __always_inline __u64 scratch_now_ns(struct scratch *scratch)
{
	__u64 jiffies = bpf_jiffies64();

	if (scratch->jiffies != jiffies) {
		__u64 now_ns = bpf_ktime_get_coarse_ns();

		/* The clock is updated just after the jiffies. Until then, ask each time. */
		if (now_ns != scratch->now_ns)
			scratch->jiffies = jiffies;
		scratch->now_ns = now_ns;
	}
	return scratch->now_ns;
}

/* What is looked up for a chunk. `conn` is NULL for a connection that the target opened. */
struct context {
	struct conn *conn;
	struct parser *parser;
	struct shortcut_slot *slot;
	struct scratch *scratch;
	struct tcp_sock *tp;
};

static __always_inline enum activity chunk_feed(struct __sk_buff *skb,
						const struct context *context,
						const struct chunk *chunk)
{
	return shortcut_feed(skb, context->parser, chunk, &context->slot->rules,
			     &context->scratch->excerpt);
}

static __always_inline void activity_note(const struct context *context, enum activity activity,
					  __u64 now_ns)
{
	conn_note_time(context->conn, activity, now_ns);
	if (activity != ACTIVITY_WORK)
		return;
	context->conn->pulse.is_beating = false;
	if (context->slot->active_ns < now_ns)
		context->slot->active_ns = now_ns;
}

/* The counterpart of client_sends(). */
static __always_inline bool request_follow(struct __sk_buff *skb, const struct context *context,
					   struct chunk chunk)
{
	enum activity activity;

	chunk.from_client = true;
	activity = chunk_feed(skb, context, &chunk);
	if (activity == ACTIVITY_UNKNOWN)
		return false;
	conn_note_client_turn(context->conn);
	activity_note(context, activity, scratch_now_ns(context->scratch));
	return true;
}

/* The counterpart of service_sends(). */
static __always_inline bool response_follow(struct __sk_buff *skb, const struct context *context,
					    struct chunk chunk)
{
	struct parser *parser = context->parser;
	struct conn *conn = context->conn;
	__u32 replies = parser->replies;
	enum activity activity;

	chunk.from_client = false;
	activity = chunk_feed(skb, context, &chunk);
	replies = parser->replies - replies;
	if (activity == ACTIVITY_UNKNOWN) {
		parser->uncounted_replies = replies;
		return false;
	}
	chunk.now_ns = scratch_now_ns(context->scratch);
	conn_note_service_turn(conn, &chunk, context->tp->data_segs_out);
	activity_note(context, activity, chunk.now_ns);
	if (!conn->replied && parser->response_heads)
		target_note_http_port(conn->target,
				      ((const struct sock_common *)context->tp)->skc_num);
	if (activity == ACTIVITY_WORK)
		conn->work_bytes = chunk_written(&chunk, chunk.seq + chunk.bytes);
	if (replies) {
		conn_note_reply(conn);
		__sync_fetch_and_add(&context->slot->replies, replies);
	}
	return true;
}

/* False if the connection has anything about it that only inbound_follow() attends to. */
static __always_inline bool conn_is_plain(const struct conn *conn, const struct chunk *chunk)
{
	return !(conn->ignored | conn->is_held_back | conn->held_back_request |
		 conn->pulse.is_websocket | conn->goaway_bytes | conn->prefix.is_open) &&
	       conn->streamed_ns <= conn->worked_ns &&
	       chunk->received_bytes >= conn->prefix.bytes &&
	       conn->answered_bytes >= conn->prefix.bytes;
}

static __always_inline bool inbound_shortcut(struct __sk_buff *skb, struct bpf_sock *sk,
					     struct context *context, struct chunk *chunk)
{
	const struct conn *conn = context->conn;
	bool is_done;

	context->slot = slot_find(conn->target);
	chunk_place_inbound(chunk, context->tp);
	chunk->client_spoke_last = chunk->received_bytes > conn->answered_bytes;
	if (!context->slot || !conn_is_plain(conn, chunk) || chunk_is_retransmission(chunk))
		return false;
	if (!context->parser && chunk->from_client && !tcp_is_subflow(context->tp))
		context->parser = parser_create(sk);
	context->scratch = context->parser ? scratch_take() : NULL;
	if (!context->scratch)
		return false;
	is_done = chunk->from_client ? request_follow(skb, context, *chunk) :
				       response_follow(skb, context, *chunk);
	scratch_give_back(context->scratch);
	return is_done;
}

/* Between drains, outbound_follow() notes only who spoke last on a connection that is no session.
 */
static __always_inline bool outbound_shortcut(const struct context *context, struct chunk *chunk)
{
	struct parser *parser = context->parser;

	if (!parser || !parser->needs_no_past || some_target_is_drained || consumer_gate_slots ||
	    has_tls_probes)
		return false;
	chunk_place_outbound(chunk, context->tp);
	if (!chunk_is_retransmission(chunk))
		parser->client_has_turn = chunk->from_client;
	return true;
}

/* Starts the loads of the cache lines that will be needed, so that their misses overlap. */
static __always_inline void prefetch(const void *start, __u32 bytes)
{
#pragma unroll
	for (__u32 at = 0; at < bytes; at += CACHE_LINE_BYTES)
		READ_ONCE(((const __u8 *)start)[at]);
	READ_ONCE(((const __u8 *)start)[bytes - 1]);
}

static __always_inline bool payload_follow(struct __sk_buff *skb, struct bpf_sock *sk,
					   struct chunk *chunk)
{
	struct parser *parser = parser_find(sk);
	struct context context = { .parser = parser };

	if (parser && parser->protocol != PROTOCOL_HTTP1 && !parser->needs_no_past)
		return false;
	if (parser) {
		prefetch(&parser->running, 2 * CACHE_LINE_BYTES);
		prefetch(&parser->line,
			 sizeof(parser->line) + offsetof(struct http1, path_matches));
	}
	context.conn = conn_find(sk);
	if (context.conn)
		prefetch(context.conn, sizeof(struct conn));
	context.tp = bpf_skc_to_tcp_sock(sk);
	if (!context.tp)
		return false;
	return context.conn ? inbound_shortcut(skb, sk, &context, chunk) :
			      outbound_shortcut(&context, chunk);
}

static __always_inline bool conn_is_only_watched(struct bpf_sock *sk)
{
	const struct conn *conn = conn_find(sk);

	return conn && slot_find(conn->target);
}

/* False if `follow` must see the packet. It does not return if `early` must. */
static __always_inline bool packet_is_done(struct __sk_buff *skb)
{
	struct chunk chunk = { .is_incoming = skb->ingress_ifindex };
	struct bpf_sock *sk = skb->sk;
	const struct tcphdr *tcp;

	if (!sk)
		return false;
	if (sock_may_adopt_request(sk))
		bpf_tail_call(skb, &packet_programs, PACKET_PROGRAM_EARLY);
	tcp = segment_plain_header(skb, &chunk.offset);
	if (!tcp)
		return false;
	chunk_read_header(&chunk, tcp);
	if (sk->state == BPF_TCP_LISTEN) {
		if (chunk.is_incoming && skb->len > chunk.offset)
			bpf_tail_call(skb, &packet_programs, PACKET_PROGRAM_EARLY);
		return !chunk.is_incoming || conn_is_only_watched(sk);
	}
	if (skb->len <= chunk.offset)
		return !chunk.closes ||
		       ((chunk.is_incoming || !has_audit) && conn_is_only_watched(sk));
	chunk.bytes = skb->len - chunk.offset;
	return !chunk.closes && sk->state == BPF_TCP_ESTABLISHED && payload_follow(skb, sk, &chunk);
}

SEC("cgroup_skb/ingress")
int shortcut(struct __sk_buff *skb)
{
	if (!packet_is_done(skb))
		bpf_tail_call(skb, &packet_programs, PACKET_PROGRAM_FOLLOW);
	return PACKET_PASS;
}
