// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Counts what an audited service leaves unanswered: at its FIN or RST, when a request comes after
 * that, and where the FIN waits behind a response that was cut short.
 */
#include "audit/parts.h"
#include "audit/relays.h"
#include "audit/verdict.h"
#include "conn/cut_short.h"

#define CLOSED_MAX 8192
/* The default of net.ipv4.tcp_fin_timeout. */
#define CLOSED_KEPT_NS 60000000000ULL

const volatile __u64 jiffy_ns;

/* The target whose sockets the iterator looks at. */
__u64 swept_target;

/* Nothing in `closed` matters after this time. */
static __u64 closed_until_ns;

/* How many of a connection's requests have been counted. Only one that has lost any has this. */
struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} counted SEC(".maps");

/* The first eight bytes of the TCP header that the client's next request would have. */
struct next_segment {
	__be16 source;
	__be16 dest;
	__be32 seq;
};

struct closed_conn {
	struct part_id id;
	struct endpoint local;
	struct endpoint peer;
	__u32 dropped; /* 1 once a request has been dropped, and counted */
	__u8 protocol;
	bool is_http1;
	bool is_encrypted;
};

/* Connections that a service closed with nothing pending, as it was stopping. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, CLOSED_MAX);
	__type(key, struct next_segment);
	__type(value, struct closed_conn);
} closed SEC(".maps");

static __always_inline struct next_segment next_segment_of(struct tcp_sock *tp)
{
	return (struct next_segment){ ((struct sock_common *)tp)->skc_dport,
				      BPF_CORE_READ((struct inet_sock *)tp, inet_sport),
				      bpf_htonl(tp->rcv_nxt) };
}

/* False if the socket's target is not audited. */
static __always_inline bool sock_locate(struct tcp_sock *tp, __u64 target, struct part_id *id)
{
	const __u32 *is_pod = bpf_map_lookup_elem(&audited, &target);

	if (is_pod && *is_pod)
		part_locate((__u64)BPF_CORE_READ((struct sock *)tp, sk_cgrp_data.cgroup), id);
	if (id->target != target)
		*id = (struct part_id){ target, target };
	return is_pod;
}

/* False if the connection is one to ignore. */
static __always_inline bool closed_describe(struct closed_conn *ends, struct tcp_sock *tp,
					    const struct conn *conn)
{
	if (!sock_locate(tp, conn->target, &ends->id))
		return false;
	sock_closed_endpoints(tp, &ends->local, &ends->peer);
	return treatment_has_requests(
		rules_treat(target_rules(conn->target), ends->local.port, &ends->peer));
}

/* Counts the loss. Returns its event, for the caller to complete and send, or NULL. */
static __always_inline struct audit_event *loss_begin(const struct closed_conn *ends, __u32 kind,
						      __u32 count)
{
	struct audited_part *part = part_get(ends->id.part);
	struct audit_event *event;
	struct loss_mark before;

	if (!part)
		return NULL;
	/* Linux 6.1 rejects a second test of the event for NULL, so all else comes before it. */
	mark_take(&before, part);
	__sync_fetch_and_add(&part->losses[bytes_within(kind, LOSS_KINDS - 1)], count);
	event = event_begin(AUDIT_LOSS, kind == LOSS_DOUBTED ? ROOM_FOR_DOUBT : ROOM_FOR_LOSS,
			    &ends->id, NULL);
	if (!event)
		return NULL;
	event->before = before;
	event->loss.kind = kind;
	event->loss.work.count = count;
	event->loss.work.local = ends->local;
	event->loss.work.peer = ends->peer;
	return event;
}

static __always_inline struct relay_key relay_key_of(const struct closed_conn *ends)
{
	return (struct relay_key){ ends->id.target, ends->peer.port, ends->local.port };
}

/* The seal may drop a request while the socket is still there to see it come again. */
static __always_inline __u32 conn_count_dropped(struct tcp_sock *tp)
{
	struct next_segment key = next_segment_of(tp);
	const struct closed_conn *known = bpf_map_lookup_elem(&closed, &key);

	return known ? known->dropped : 0;
}

/* A FIN may be sent again, or cross a request, so only what is new about the loss is counted. */
static __always_inline void loss_report(const struct closed_conn *ends, struct tcp_sock *tp,
					const struct conn *conn, const struct loss *loss)
{
	__u32 *total = bpf_sk_storage_get(&counted, tp, NULL, BPF_SK_STORAGE_GET_F_CREATE);
	struct relay_key key = relay_key_of(ends);
	__u32 before = total ? *total : 0;
	struct audit_event *event;

	if (before >= loss->count)
		return;
	if (total && loss->kind != LOSS_DOUBTED &&
	    __sync_val_compare_and_swap(total, before, loss->count) != before)
		return;
	before = before ?: conn_count_dropped(tp);
	if (before >= loss->count)
		return;
	relay_note_loss(&key, ends->id.part, loss->kind, loss->count - before);
	event = loss_begin(ends, loss->kind, loss->count - before);
	if (!event)
		return;
	event->loss.work.kind = loss->work_kind;
	event->loss.work.age_ns = conn->busy_since_ns ? event->before.at_ns - conn->busy_since_ns :
							client_silent_ns(tp);
	work_describe(&event->loss.work, parser_find(tp), &loss->summary);
	event_send(event);
}

static __always_inline bool conn_has_lost(struct tcp_sock *tp)
{
	const __u32 *total = bpf_sk_storage_get(&counted, tp, NULL, 0);

	return total && *total;
}

static __always_inline void closed_add(struct closed_conn *ends, struct tcp_sock *tp,
				       const struct summary *summary)
{
	struct audited_part *part = part_get(ends->id.part);
	const struct parser *parser = parser_find(tp);
	struct next_segment key = next_segment_of(tp);

	if (!part)
		return;
	ends->protocol = summary->protocol;
	ends->is_encrypted = parser && parser_looks_encrypted(parser);
	ends->is_http1 = summary->is_stateless && summary->is_exact && !ends->is_encrypted;
	part->closed_idle_ns = bpf_ktime_get_ns();
	closed_until_ns = part->closed_idle_ns + CLOSED_KEPT_NS;
	bpf_map_update_elem(&closed, &key, ends, BPF_NOEXIST);
}

__noinline int closing_record(struct __sk_buff *skb, const struct conn *conn,
			      const struct closing *closing)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);
	struct closed_conn ends = {};
	struct next_segment key;
	struct relay_key relay;

	if (!tp || !conn || !closing || !closed_describe(&ends, tp, conn))
		return 0;
	relay = relay_key_of(&ends);
	if (client_has_left(tp) && relay_has_hung_up(&relay, closing->signalled_ns))
		return 0;
	if (closing->loss.count)
		loss_report(&ends, tp, conn, &closing->loss);
	if (!closing->late_bytes && !client_has_left(tp) && !conn_has_lost(tp))
		closed_add(&ends, tp, &closing->loss.summary);
	/* This comes last, as the other direction may have counted a request in the meantime. */
	key = next_segment_of(tp);
	if (closing->late_bytes || conn_has_lost(tp))
		bpf_map_delete_elem(&closed, &key);
	return 0;
}

static __noinline __u64 sock_signalled_ns(struct tcp_sock *tp, __u64 target)
{
	__u64 now_ns = bpf_ktime_get_coarse_ns();
	const struct audited_part *part;
	struct part_id id = {};

	if (!sock_locate(tp, target, &id))
		return 0;
	part = part_find(id.part);
	return part && part->signalled_processes > 0 && now_ns <= part->stopping_until_ns ?
		       part->signalled_ns :
		       0;
}

static __noinline __u32 packet_payload_bytes(struct __sk_buff *skb)
{
	struct segment segment;

	return segment_parse(skb, 0, &segment) ? segment.payload_bytes : 0;
}

/*
 * The packet program makes a tail call to this for the service's FIN or RST, and for a payload that
 * comes after it. The return value is not a verdict on the packet.
 */
SEC("cgroup_skb/ingress")
int audit_close(struct __sk_buff *skb)
{
	struct closing closing = { .loss = { .kind = LOSS_CUT, .work_kind = WORK_REQUEST } };
	struct task_struct *current = bpf_get_current_task_btf();
	struct tcp_sock *tp = packet_tcp_sock(skb);
	const struct conn *conn = tp ? conn_find(tp) : NULL;
	bool is_late = skb->ingress_ifindex, may_be_stopping;

	closing.is_dying = !is_late && current->flags & PF_EXITING;
	may_be_stopping = !is_late && bpf_ktime_get_coarse_ns() <= any_stopping_until_ns;
	if (!conn && (closing.is_dying || may_be_stopping))
		relay_note_hangup(skb, closing.is_dying);
	if (!conn || !conn->target || conn->ignored)
		return 0;
	if (is_late)
		closing.late_bytes = packet_payload_bytes(skb);
	if (may_be_stopping)
		closing.signalled_ns = sock_signalled_ns(tp, conn->target);
	closing_judge(skb, conn, &closing);
	if (closing.loss.count || closing.late_bytes || closing.is_dying || closing.signalled_ns)
		closing_record(skb, conn, &closing);
	return 0;
}

/*
 * Once its FIN is acknowledged, a closed socket shrinks to a time-wait entry, for which no cgroup
 * program runs. TCP answers a request to that with an RST, and drops it here. The tracepoint for
 * the RST does not fire for such an entry before Linux 6.10.
 */
SEC("raw_tp/kfree_skb")
int audit_drop(struct bpf_raw_tracepoint_args *ctx)
{
	struct sk_buff *skb = (void *)ctx->args[0];
	struct closed_conn *known;
	struct audit_event *event;
	struct closed_conn ends;
	struct tcphdr tcp;
	__s32 bytes;

	if (bpf_ktime_get_ns() > closed_until_ns ||
	    bpf_probe_read_kernel(&tcp, sizeof(tcp), BPF_CORE_READ(skb, data)))
		return 0;
	known = bpf_map_lookup_elem(&closed, &tcp);
	bytes = (__s32)(BPF_CORE_READ(skb, len) - tcp.doff * 4);
	if (!known || bytes <= 0)
		return 0;
	ends = *known;
	if (!(ends.is_http1 || last_word_is_request(bytes, ends.is_encrypted)) ||
	    __sync_val_compare_and_swap(&known->dropped, 0, 1))
		return 0;
	event = loss_begin(&ends, ends.is_http1 ? LOSS_CUT : LOSS_GUESSED, 1);
	if (!event)
		return 0;
	event->loss.work.protocol = ends.protocol;
	event_send(event);
	return 0;
}

/* Runs once after an exit, for the closed sockets whose FIN still waits behind unsent bytes. */
SEC("iter/tcp")
int scan_unsent(struct bpf_iter__tcp *ctx)
{
	struct loss loss = { .count = 1, .kind = LOSS_DOUBTED, .work_kind = WORK_RESPONSE };
	struct sock_common *skc = ctx->sk_common;
	struct tcp_sock *tp = skc ? bpf_skc_to_tcp_sock(skc) : NULL;
	struct closed_conn ends = {};
	const struct conn *conn;

	if (!tp || skc->skc_state != BPF_TCP_FIN_WAIT1 || tp->write_seq == tp->snd_nxt)
		return 0;
	conn = conn_find(tp);
	if (!conn || conn->target != swept_target || conn->ignored ||
	    !closed_describe(&ends, tp, conn))
		return 0;
	parser_describe(parser_find(tp), &loss.summary);
	if (response_is_cut_short(tp, &loss.summary))
		loss.kind = LOSS_CUT;
	loss_report(&ends, tp, conn, &loss);
	return 0;
}
