// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Reads a request that completes the handshake, as every first request does behind
 * TCP_DEFER_ACCEPT. Its packet is filtered as the listener's, since the connection has no socket
 * yet. So the listener's parser reads it, and the connection adopts that state at its next packet.
 * TCP must acknowledge the request, so there always is one. Only the shortcut calls this program.
 */
#include "conn/rules.h"
#include "conn/tracker.h"
#include "conn/turns.h"
#include "source/handover.h"
#include "source/packet.h"

#define EARLY_REQUESTS_MAX 256
/* At least a second, whatever HZ is. An ACK is delayed for half of that at most. */
#define ADOPTION_JIFFIES 1000
/* Another CPU holds the listener's parser for one packet, and does not sleep. */
#define BORROW_TRIES 512
#define PARSED_BYTES (sizeof(struct parser) - offsetof(struct parser, client))

/* The listener may yet drop the packet. Only a socket that has accepted just these bytes matches.
 */
struct early_key {
	__u32 netns;
	struct endpoint local;
	struct endpoint peer;
	__u32 seq;
	__u32 ack;
	__u32 bytes;
};

struct early_request {
	struct parser parser;
	struct prefix prefix;
	enum activity activity;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, EARLY_REQUESTS_MAX);
	__type(key, struct early_key);
	__type(value, struct early_request);
} early_requests SEC(".maps");

/* It is too large for the stack. */
static volatile struct early_request blank_request;

static __always_inline __u32 tcp_netns(struct tcp_sock *tp)
{
	return BPF_CORE_READ((struct sock_common *)tp, skc_net.net, ns.inum);
}

/* It is global, so that the verifier does not walk its caller again for each try. */
__noinline int parser_borrow(struct parser *parser)
{
	for (int tries = 0; parser && tries < BORROW_TRIES; tries++)
		if (!__sync_lock_test_and_set(&parser->is_borrowed, true))
			return true;
	return false;
}

static __always_inline void parser_give_back(struct parser *parser)
{
	__builtin_memset((void *)parser + offsetof(struct parser, client), 0, PARSED_BYTES);
	__sync_lock_test_and_set(&parser->is_borrowed, false);
}

/* Returns NULL if the packet is a retransmission of one that is kept already. */
static __always_inline struct early_request *request_create(const struct early_key *key)
{
	__u64 until = bpf_jiffies64() + ADOPTION_JIFFIES;

	if (early_requests_until < until)
		early_requests_until = until;
	if (bpf_map_update_elem(&early_requests, key, (const void *)&blank_request, BPF_NOEXIST))
		return NULL;
	return bpf_map_lookup_elem(&early_requests, key);
}

/* Not inlined, to keep the caller's stack small. False unless the packet has a payload to read. */
static __noinline bool key_from_packet(struct early_key *key, struct __sk_buff *skb)
{
	struct segment segment = {};

	if (!segment_parse(skb, 0, &segment) || segment.opens)
		return false;
	key->local = segment.dest;
	key->peer = segment.source;
	key->seq = segment.seq;
	key->ack = segment.ack;
	key->bytes = segment.payload_bytes;
	return key->bytes;
}

static __always_inline void request_keep(struct __sk_buff *skb, struct tcp_sock *listener,
					 __u64 target)
{
	struct early_key key = { .netns = tcp_netns(listener) };
	struct chunk chunk = { .target = target, .from_client = true, .is_incoming = true };
	enum activity activity = ACTIVITY_NONE;
	struct early_request *request = NULL;
	struct prefix prefix = {};
	enum treatment treatment;
	struct parser *parser;

	if (!key_from_packet(&key, skb))
		return;
	treatment = rules_treat(target_rules(target), key.local.port, &key.peer);
	parser = treatment == TREAT_STREAM ? NULL : parser_create(listener);
	if (!parser || !parser_borrow(parser))
		return;
	chunk.offset = skb->len - key.bytes;
	chunk.bytes = key.bytes;
	chunk.seq = chunk.rcv_nxt = chunk.copied_seq = key.seq;
	chunk.ack = chunk.snd_una = chunk.snd_nxt = key.ack;
	chunk.takes_turns = treatment == TREAT_REQUEST_REPLY;
	prefix_strip(skb, &prefix, &chunk);
	if (chunk.bytes)
		activity = parser_feed(skb, parser, &chunk);

	if (!chunk.bytes || parser->protocol == PROTOCOL_HTTP1)
		request = request_create(&key);
	if (request) {
		__builtin_memcpy((void *)&request->parser + offsetof(struct parser, client),
				 (void *)parser + offsetof(struct parser, client), PARSED_BYTES);
		request->prefix = prefix;
		request->activity = treatment == TREAT_IGNORE ? ACTIVITY_NONE : activity;
	}
	parser_give_back(parser);
}

static __noinline void request_adopt(struct tcp_sock *tp, struct conn *conn)
{
	struct sock_common *skc = (struct sock_common *)tp;
	bool got_fin = tcp_got_fin(skc->skc_state);
	__u64 now_ns = bpf_ktime_get_coarse_ns();
	struct early_key key = {
		.netns = tcp_netns(tp),
		.seq = tp->rcv_nxt - tp->bytes_received,
		.ack = tp->snd_una,
		.bytes = tp->bytes_received - got_fin,
	};
	struct early_request *request;

	sock_endpoints(skc, &key.local, &key.peer);
	request = bpf_map_lookup_elem(&early_requests, &key);
	if (!request)
		return;
	conn->prefix = request->prefix;
	conn->answered_bytes = request->prefix.bytes;
	conn_note_client_turn(conn);
	conn_note_time(conn, request->activity, now_ns);
	if (request->activity == ACTIVITY_WORK && !conn->ignored)
		target_mark_active(conn->target, now_ns);
	/* This sets the value only if it creates the storage, so the other direction may race it.
	 */
	bpf_sk_storage_get(&parsers, tp, &request->parser, BPF_SK_STORAGE_GET_F_CREATE);
	bpf_map_delete_elem(&early_requests, &key);
}

static __always_inline void early_follow(struct __sk_buff *skb)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);
	struct conn *conn = tp ? conn_find(tp) : NULL;

	if (!conn || tcp_is_subflow(tp))
		return;
	if (((struct sock_common *)tp)->skc_state == BPF_TCP_LISTEN)
		request_keep(skb, tp, conn->target);
	else
		request_adopt(tp, conn);
}

SEC("cgroup_skb/ingress")
int early(struct __sk_buff *skb)
{
	early_follow(skb);
	bpf_tail_call(skb, &packet_programs, PACKET_PROGRAM_FOLLOW);
	return PACKET_PASS;
}
