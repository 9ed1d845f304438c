/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the socket of a library's session without knowing any of the library's structures. A
 * receive or a send inside the call proves it. Node, asyncio and gRPC do their own I/O, so there it
 * is the thread's last receive before a read, or its next send after a write.
 */
#pragma once

#include "maps.h"
#include "source/tls/session.h"

/* A client's first plaintext comes by then: after its hello and its Finished. */
#define OPENING_TURNS_MAX 3

static __always_inline __u64 sock_cookie(struct sock *sk)
{
	return BPF_CORE_READ(sk, __sk_common.skc_cookie.counter);
}

static __always_inline __u64 task_goroutine(struct task_struct *task)
{
	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

#if defined(__TARGET_ARCH_x86)
	return regs->r14;
#elif defined(__TARGET_ARCH_arm64)
	return regs->regs[28];
#endif
}

/* With kernel TLS, sendfile() passes the library by. An MPTCP subflow has only some bytes. */
static __always_inline bool sock_has_upper_layer(struct sock *sk)
{
	return BPF_CORE_READ((struct inet_connection_sock *)sk, icsk_ulp_ops);
}

/* A freed session's address is soon used again, but not before its socket has been shut down. */
static __always_inline bool session_is_linked(const struct tls_session *session,
					      const struct tls_key *key)
{
	const struct tls_socket *socket = tls_socket_find(session->cookie);
	const struct target_config *config = socket ? target_config(socket->target) : NULL;
	struct sock *sk = session->sk;

	return config && config->tls_since_ns == socket->since_ns &&
	       tls_keys_equal(&socket->session, key) && sock_cookie(sk) == session->cookie &&
	       !(BPF_CORE_READ(sk, sk_shutdown) & SEND_SHUTDOWN);
}

/*
 * Whether another session has a better claim than a guess. A process may hand a connection on to
 * its child, which has a copy of the session.
 */
static __always_inline bool socket_is_taken(const struct tls_socket *socket, __u64 cookie,
					    const struct tls_key *key)
{
	const struct tls_session *holder;

	if (socket->session.process != key->process || socket->session.object == key->object)
		return false;
	holder = tls_session_find(&socket->session);
	return holder && holder->cookie == cookie && !holder->is_link_guessed;
}

static __always_inline bool socket_is_opening(const struct tls_socket *socket)
{
	return socket->client_turns && socket->client_turns <= OPENING_TURNS_MAX;
}

/* Forgets the plaintext so far. The tracker wipes the parser when the next chunk comes. */
static __always_inline void session_restart(struct tls_session *session, bool is_from_start)
{
	session->read_bytes = session->written_bytes = session->offered_bytes = !is_from_start;
	session->overhead_bytes = session->counted_replies = 0;
	session->sent_activity = ACTIVITY_NONE;
	session->is_busy = session->awaits_socket = session->greeting_may_count = false;
	session->is_due_guessed = false;
	session->pulse = (struct pulse){};
	session->parser.depth = 0;
}

/* Finds the session, or makes it as a copy of `initial`. */
static __always_inline struct tls_session *session_get_from(const struct tls_key *key,
							    const struct tls_session *initial)
{
	struct tls_session *session = tls_session_find(key);
	struct tls_key copy = *key;

	if (session)
		return session;
	bpf_map_update_elem(&tls_sessions, &copy, initial, BPF_NOEXIST);
	return tls_session_find(key);
}

static __always_inline struct tls_session *session_get(const struct tls_key *key)
{
	static const struct tls_session blank;

	return session_get_from(key, &blank);
}

/* The caller has set the session's sequence numbers. The cookie comes last, as it publishes them.
 */
static __always_inline void session_link(struct tls_session *session, const struct tls_key *key,
					 struct tls_socket *socket, struct sock *sk)
{
	session->sk = sk;
	session->target = socket->target;
	session->is_server = socket->is_server;
	session->awaits_socket = false;
	socket->session = *key;
	asm volatile("" ::: "memory");
	session->cookie = sock_cookie(sk);
}

/* Links the session of the thread's read. False if the read is not to be parsed. */
static __always_inline bool link_read(struct tls_thread *thread)
{
	struct tls_session *session = tls_session_find(&thread->read.key);
	struct tls_socket *socket;
	struct tcp_sock *tp;
	bool is_linked, is_opening;

	is_linked = session && session_is_linked(session, &thread->read.key);
	if (is_linked && session->cookie == thread->received.cookie) {
		session->is_link_guessed = false;
		return true;
	}
	if (is_linked && !thread->received.is_in_read && !session->is_link_guessed)
		return true;
	socket = tls_socket_find(thread->received.cookie);
	if (!socket || sock_has_upper_layer(thread->received.sk) ||
	    (!thread->received.is_in_read &&
	     socket_is_taken(socket, thread->received.cookie, &thread->read.key))) {
		if (session && session->awaits_socket)
			return true;
		if (session && !is_linked)
			tls_session_delete(&thread->read.key);
		return is_linked;
	}
	session = session_get(&thread->read.key);
	if (!session)
		return false;

	tp = (struct tcp_sock *)thread->received.sk;
	is_opening = socket_is_opening(socket);
	if (!session->awaits_socket) {
		session_restart(session, is_opening);
		session->client_spoke_last =
			socket->client_spoke_last && !(is_opening && socket->is_server);
	}
	session->due_seq = BPF_CORE_READ(tp, write_seq);
	session->is_link_guessed = false;
	session_link(session, &thread->read.key, socket, thread->received.sk);
	return true;
}

/*
 * Called when the thread sends on `socket` after a write. That write was parsed as a server's reply
 * if its socket was not known, and the result is dropped if that proves wrong.
 */
static __always_inline void link_send(struct tls_thread *thread, struct tls_socket *socket,
				      struct sock *sk, bool is_in_write)
{
	struct tls_session *session = tls_session_find(&thread->write.key);
	struct tcp_sock *tp = (struct tcp_sock *)sk;
	bool is_doubtful = thread->has_skipped_send, is_guess;
	__u64 unsent_bytes;

	if (session && session->cookie != sock_cookie(sk) && !is_in_write &&
	    (session->cookie || socket_is_taken(socket, sock_cookie(sk), &thread->write.key)))
		return;
	thread->awaits_send = thread->has_skipped_send = false;
	if (!session || session->cookie == sock_cookie(sk))
		return;
	if ((is_doubtful && !is_in_write) || sock_has_upper_layer(sk)) {
		tls_session_delete(&thread->write.key);
		return;
	}

	is_guess = !session->cookie && !session->awaits_socket;
	unsent_bytes = is_guess ? session->offered_bytes - 1 : thread->write.bytes;
	if (session->cookie || !socket->is_server || (is_guess && !socket->client_spoke_last))
		session->parser.depth = 0;
	/* The packet program has counted a guessed reply already, by who spoke last. */
	session->counted_replies = session->awaits_socket ? 0 : session->parser.replies;
	/* A guess that left the write unparsed has not used up the client's turn. */
	session->client_spoke_last =
		!socket->is_server || (is_guess && !unsent_bytes && socket->client_spoke_last);
	session->greeting_may_count =
		session->awaits_socket ||
		(socket_is_opening(socket) && !session->is_busy && !session->parser.replies);
	session->read_seq = BPF_CORE_READ(tp, copied_seq);
	session->due_seq = BPF_CORE_READ(tp, snd_nxt) + unsent_bytes;
	/* An event loop may have been catching up with another socket. The next read will tell. */
	session->is_link_guessed = !is_in_write;
	session_link(session, &thread->write.key, socket, sk);
}
