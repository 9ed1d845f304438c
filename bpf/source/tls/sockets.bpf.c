// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The tracepoints that tell which thread uses which encrypted socket. They run for the whole
 * machine, so each first looks for a reason to return. Most sockets have never been given a cookie,
 * and a program that knows its arguments' types can see that without calling a helper.
 */
#define SOURCE_PLAINTEXT

#include "source/tls/link.h"

/* This fires in recvmsg(), once some bytes have been copied. */
SEC("tp_btf/tcp_rcv_space_adjust")
int note_receive(struct bpf_raw_tracepoint_args *ctx)
{
	struct sock *sk = (struct sock *)ctx->args[0];
	__u64 cookie = sk->__sk_common.skc_cookie.counter;
	struct tls_thread *thread = cookie && tls_socket_find(cookie) ? tls_thread_create() : NULL;

	if (thread)
		thread->received = (struct tls_receive){
			.cookie = cookie,
			.sk = sk,
			.goroutine = task_goroutine(bpf_get_current_task_btf()),
			.is_in_read = thread->read.stack,
		};
	return 0;
}

/* An interrupt may send for any socket while our thread runs, but never holds its user lock. */
static __always_inline bool task_sends_data(struct sock *sk)
{
	struct tcp_sock *tp = (struct tcp_sock *)sk;

	return BPF_CORE_READ(sk, sk_lock.owned) &&
	       BPF_CORE_READ(tp, write_seq) != BPF_CORE_READ(tp, snd_nxt);
}

/* Linux 6.1 has no tracepoint in sendmsg(), but the first packet nearly always leaves from there.
 */
SEC("tp_btf/net_dev_queue")
int note_send(struct bpf_raw_tracepoint_args *ctx)
{
	struct sock *sk = ((struct sk_buff *)ctx->args[0])->sk;
	__u64 cookie = sk ? sk->__sk_common.skc_cookie.counter : 0;
	struct tls_thread *thread = cookie ? tls_thread_find() : NULL;
	struct tls_socket *socket;

	if (!thread || !thread->awaits_send)
		return 0;
	socket = tls_socket_find(cookie);
	if (!socket || !task_sends_data(sk))
		return 0;
	if (!thread->write.goroutine)
		link_send(thread, socket, sk, thread->write.stack);
	else if (thread->write.goroutine == task_goroutine(bpf_get_current_task_btf()))
		link_send(thread, socket, sk, false);
	return 0;
}

SEC("raw_tp/tcp_destroy_sock")
int note_destroy(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 cookie = sock_cookie((struct sock *)ctx->args[0]);
	const struct tls_socket *socket = cookie ? tls_socket_find(cookie) : NULL;
	const struct tls_session *session;

	if (!socket)
		return 0;
	session = tls_session_find(&socket->session);
	if (session && session->cookie == cookie)
		tls_session_delete(&socket->session);
	bpf_map_delete_elem(&tls_sockets, &cookie);
	return 0;
}
