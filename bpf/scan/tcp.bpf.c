// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The TCP iterator, third in a scan, runs over the sockets of one network namespace: listeners
 * first, each socket under its lock. It also finds the sockets that have no file: handshakes, the
 * accept queue, and closed sockets that are still sending.
 */
#include "abi/tls.h"
#include "conn/cut_short.h"
#include "conn/describe.h"
#include "scan/connection.h"
#include "scan/explain.h"
#include "scan/notify.h"
#include "scan/review.h"
#include "scan/session.h"
#include "scan/tls_holders.h"
#include "source/tls/mirror.h"

/* A listener renews its overflow stamp once a second. The other two allow for the clients' ACKs. */
#define COOKIE_WINDOW_NS 3000000000ULL

/* Asks the agent to attach the packet program to the cgroup that the socket was made in. */
static __noinline bool report_origin(struct bpf_iter_meta *meta, struct sock *sk, __u64 origin,
				     struct finding *found)
{
	static __u64 last_sample, last_target, last_origin;
	__u64 target = found->target;

	if (origin == target ||
	    (last_sample == sample && last_target == target && last_origin == origin))
		return true;
	if (sock_birth_target(sk) != target) {
		found->type = FOUND_ORIGIN;
		found->origin.cgroup_id = origin;
		if (!report(meta, found))
			return false;
	}
	last_sample = sample;
	last_target = target;
	last_origin = origin;
	return true;
}

static bool listener_sends_cookies(struct tcp_sock *tp)
{
	struct sock_reuseport *group = ((struct sock *)tp)->sk_reuseport_cb;
	__u32 stamp = group ? group->synq_overflow_ts : (__u32)tp->rx_opt.ts_recent_stamp;

	return stamp && ((__u32)bpf_jiffies64() - stamp) * jiffy_ns < COOKIE_WINDOW_NS;
}

static bool listener_awaits_cookies(struct tcp_sock *tp, __u64 target)
{
	const struct target_config *config = target_config(target);

	return config && !config->cookies_go_elsewhere && listener_sends_cookies(tp);
}

static __noinline bool report_listener(struct bpf_iter_meta *meta, struct tcp_sock *tp,
				       const struct listener_key *key, struct finding *found)
{
	struct found_listener *listener = &found->listener;
	struct socket_owner *held = sock_owner((struct sock *)tp);
	struct sock_common *skc = (struct sock_common *)tp;

	found->type = FOUND_LISTENER;
	listener->is_unix = false;
	listener->inode = sock_inode((struct sock *)tp);
	listener->ref.cookie = bpf_get_socket_cookie(tp);
	listener->ref.cookie_kaddr = (__u64)&skc->skc_cookie;
	listener->ref.state_kaddr = (__u64)&skc->skc_state;
	listener->ref.holder = held ? held->holder : (struct holder_ref){};
	listener->pid = held ? held->through.pid : 0;
	listener->at = key->local;
	listener->netns = key->netns;
	listener->ifindex = skc->skc_bound_dev_if;
	listener->v6_only = BPF_CORE_READ_BITFIELD_PROBED(skc, skc_ipv6only);
	listener->sends_cookies = listener_sends_cookies(tp);
	listener->takes_one = ((struct sock *)tp)->sk_max_ack_backlog <= 1;
	return report(meta, found);
}

/* Asks the agent to attach the tc program to the interface that the socket's packets leave by. */
static __noinline bool report_route(struct bpf_iter_meta *meta, struct sock *sk,
				    struct finding *found)
{
	static __u64 last_sample, last_target, last_route;
	__u32 netns = BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum);
	__u32 ifindex = BPF_CORE_READ(sk, sk_dst_cache, dev, ifindex);
	__u64 route = (__u64)netns << 32 | ifindex;

	if (!ifindex ||
	    (last_sample == sample && last_target == found->target && last_route == route))
		return true;
	found->type = FOUND_ROUTE;
	found->route = (struct found_route){ netns, ifindex };
	if (!report(meta, found))
		return false;
	last_sample = sample;
	last_target = found->target;
	last_route = route;
	return true;
}

static __always_inline bool conn_may_be_encrypted(const struct conn *conn, struct tcp_sock *tp)
{
	const struct parser *parser = parser_find(tp);
	__u32 protocol = parser ? parser->protocol : PROTOCOL_UNKNOWN;

	if (protocol == PROTOCOL_TLS || (parser && parser_looks_encrypted(parser)))
		return true;
	return protocol == PROTOCOL_UNKNOWN && !conn->recall &&
	       tls_handshake_fits(tp->bytes_received, tp->bytes_sent) &&
	       !port_is_clear_text(conn->target, tcp_port(tp));
}

/* Asks the agent to probe the TLS library of the process that holds the connection. */
static __noinline bool report_tls_connection(struct bpf_iter_meta *meta, const struct conn *conn,
					     struct tcp_sock *tp, struct finding *found)
{
	const struct socket_owner *held;

	if (!conn_may_be_encrypted(conn, tp))
		return true;
	held = sock_owner((struct sock *)tp);
	return !held || report_tls_holder(meta, found, held->through.pid, false);
}

/* Some event loops wake themselves through a connection whose listener was closed after setup. */
static bool is_wake_up_pipe(struct tcp_sock *tp, const struct listener_key *key)
{
	return !tp->data_segs_out && tp->data_segs_in &&
	       tp->bytes_received <= (__u64)WAKE_UP_BYTES_MAX * tp->data_segs_in &&
	       !listener_target(*key);
}

/* conn/loss.h would count this at the FIN, but the FIN is queued and may outlast the drain. */
static __always_inline bool report_cut_response(struct bpf_iter_meta *meta, struct conn *conn,
						struct tcp_sock *tp, const struct summary *summary,
						struct finding *found)
{
	struct target_counters *counters = target_counters(conn->target);

	found->type = FOUND_CUT;
	found->work.kind = WORK_RESPONSE;
	found->work.count = 1;
	work_describe(&found->work, parser_find(tp), summary);
	if (!counters || !report(meta, found))
		return false;
	__sync_fetch_and_add(&counters->losses[LOSS_CUT], 1);
	conn->has_closed = true;
	return true;
}

/* The type of the finding depends on whether the connection holds the drain. */
static __always_inline bool report_connection(struct bpf_iter_meta *meta, struct counts *counts,
					      const struct conn_verdict *verdict,
					      struct tcp_sock *tp, const struct summary *summary,
					      struct finding *found)
{
	found->work.count = verdict->count;
	found->work.is_harmless = verdict->is_at_rest;
	work_describe(&found->work, parser_find(tp), summary);
	if (verdict->kind != WORK_KINDS) {
		found->work.kind = verdict->kind;
		return report_work(meta, counts, found);
	}
	if (verdict->nonblocking_kind == WORK_KINDS)
		return report_doubt(meta, counts, found);
	found->type = FOUND_NONBLOCKING;
	found->work.kind = verdict->nonblocking_kind;
	return report(meta, found);
}

/* On the stack, the verifier would walk all that follows the verdict once for each of its values.
 */
static struct conn_verdict verdict_scratch;

static void count_connection(struct bpf_iter_meta *meta, struct conn *conn, struct tcp_sock *tp,
			     enum treatment treatment, struct finding *found)
{
	struct counts *counts = target_counts(conn->target);
	const struct target_config *config = target_config(conn->target);
	struct conn_verdict *verdict = &verdict_scratch;
	struct sock *sk = (struct sock *)tp;
	__u64 now_ns = bpf_ktime_get_ns();
	struct summary summary = {};
	bool is_idle;

	if (!config || !counts)
		return;
	if (conn->segs_seen != tp->data_segs_out) {
		conn_guess(conn, tp);
		if (treatment_has_requests(treatment))
			target_mark_active(conn->target, now_ns - jiffies_ago_ns(tp->lsndtime));
	}
	if (conn_mirror(conn, tp, false, tp->write_seq - tp->snd_nxt > tcp_has_sent_fin(tp)) &&
	    treatment != TREAT_IGNORE)
		target_mark_active(conn->target, conn->worked_ns);
	barrier_var(verdict);
	*verdict = (struct conn_verdict){ .kind = WORK_KINDS,
					  .nonblocking_kind = WORK_KINDS,
					  .reason = REASON_IGNORED_ADDRESS };
	conn_note_attendance(conn, tp);
	parser_describe(parser_find(tp), &summary);
	if (summary.is_session && summary.is_established)
		port_note_session(conn, tp, summary.protocol);
	if (!summary.is_exact && treatment == TREAT_AUTO)
		conn_recall(conn, tp);
	if (conn->recall)
		summary.protocol = conn->recalled_protocol;
	multiplex_look_at(conn, &summary);
	if (treatment != TREAT_IGNORE)
		conn_judge(verdict, conn, tp, config, treatment);
	conn_note_verdict(conn, verdict, tp, config);
	if (websocket_awaits_close(conn, config, &summary, verdict->kind))
		verdict_hold(verdict, WORK_STREAM, REASON_WEBSOCKET_CLOSING);
	is_idle = verdict->kind == WORK_KINDS && verdict->nonblocking_kind == WORK_KINDS;
	if (!report_route(meta, sk, found) ||
	    (config->announces &&
	     !report_client_to_notify(meta, conn, tp, &summary, is_idle, found)))
		return;

	conn->is_let_go = false;
	if (config->lets_go && is_idle && treatment != TREAT_IGNORE &&
	    !report_session_to_close(meta, conn, tp, config, &summary, found))
		return;

	if (is_idle) {
		conn->busy_since_ns = 0;
		found->work.age_ns = tcp_quiet_ns(tp);
	} else {
		conn->busy_since_ns = conn->busy_since_ns ?: now_ns - jiffies_ago_ns(tcp_heard(tp));
		found->work.age_ns = now_ns - conn->busy_since_ns;
	}
	if (conn->guessed && treatment == TREAT_AUTO && verdict->kind == WORK_REQUEST)
		found->work.guess = is_http2_control_size(tcp_reaction_bytes(conn, tp)) ?
					    GUESS_SHORT_WORD :
					    GUESS_LAST_WORD;
	if (verdict->may_hide_call)
		found->work.guess = GUESS_HIDDEN_CALL;
	if (config->draining && !conn->has_closed && verdict->kind == WORK_RESPONSE &&
	    response_is_cut_short(tp, &summary) &&
	    !report_cut_response(meta, conn, tp, &summary, found))
		return;
	if ((!is_idle || verdict->unverified) &&
	    !report_connection(meta, counts, verdict, tp, &summary, found))
		return;

	if (config->announces)
		count_unannounced(counts, conn, tp, config, &summary, verdict->is_opaque);
	counts->streams += verdict->nonblocking_kind == WORK_STREAM;
	counts->blind[BLIND_TCP] += verdict->unverified;
	if (sk->sk_socket || !tcp_has_sent_fin(tp)) {
		counts->connections++;
		counts->sessions += summary.is_session || conn->recall;
		counts->transfers += summary.needs_data_port;
		counts->idle += is_idle;
	}
	if (explains)
		conn_explain(verdict, conn, parser_find(tp), &summary);
}

/* A handshake completes whatever the gate does. TCP_DEFER_ACCEPT keeps silent clients here too. */
static __noinline void count_handshake(struct bpf_iter_meta *meta, struct tcp_request_sock *request,
				       struct finding *found)
{
	struct sock *listener =
		BPF_CORE_READ((struct sock_common___request *)request, skc_listener);
	struct listener_key key;
	struct counts *counts;

	sock_listener_key(listener, &found->work.local, &key);
	found->target = listener_target(key);
	found->work.kind = WORK_HANDSHAKE;
	if (request->snt_synack)
		found->work.age_ns = bpf_ktime_get_ns() - request->snt_synack * 1000;
	counts = target_counts(found->target);
	if (counts && !target_ignores(found->target, found->work.local.port, &found->work.peer))
		report_work(meta, counts, found);
}

SEC("iter/tcp")
int scan_tcp(struct bpf_iter__tcp *ctx)
{
	struct sock_common *skc = ctx->sk_common;
	struct tcp_request_sock *request;
	struct finding *found = finding_new();
	struct listener_key key;
	struct counts *counts;
	struct tcp_sock *tp;
	struct conn *conn;
	bool listens;

	if (!skc || skc->skc_state == BPF_TCP_TIME_WAIT)
		return 0;
	sock_endpoints(skc, &found->work.local, &found->work.peer);

	request = bpf_skc_to_tcp_request_sock(skc);
	if (request) {
		count_handshake(ctx->meta, request, found);
		return 0;
	}
	tp = bpf_skc_to_tcp_sock(skc);
	if (!tp)
		return 0;

	listens = skc->skc_state == BPF_TCP_LISTEN;
	sock_listener_key((struct sock *)tp, &found->work.local, &key);
	conn = conn_claim(tp, &key);
	counts = conn ? target_counts(conn->target) : NULL;
	if (!counts) {
		if (listens && BPF_CORE_READ_BITFIELD_PROBED(skc, skc_reuseport))
			report_listener(ctx->meta, tp, &key, found);
		return 0;
	}
	found->target = conn->target;
	if (!report_origin(ctx->meta, (struct sock *)tp, key.cgroup_id, found))
		return 0;

	if (!listens) {
		enum treatment treatment = TREAT_IGNORE;

		stream_look_at(conn, tp);
		conn_review(conn, parser_find(tp));
		if (!conn->ignored && !is_wake_up_pipe(tp, &key))
			treatment = rules_treat(target_rules(conn->target), key.local.port,
						&found->work.peer);
		if (treatment != TREAT_IGNORE && !report_tls_connection(ctx->meta, conn, tp, found))
			return 0;
		count_connection(ctx->meta, conn, tp, treatment, found);
		return 0;
	}
	repeats_forget(found->target);
	listener_unmark_if_unfollowed(tp, found->target);
	if (bpf_map_update_elem(&listener_targets, &key, &found->target, BPF_ANY))
		counts->lost++;
	/* A client that was sent a cookie leaves no trace here, yet believes it is connected. */
	if (report_listener(ctx->meta, tp, &key, found) &&
	    listener_awaits_cookies(tp, found->target)) {
		found->work = (struct found_work){ .kind = WORK_HANDSHAKE, .local = key.local };
		report_work(ctx->meta, counts, found);
	}
	return 0;
}
