/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes chunks of what a library reads and writes, and hands them to the tracker. */
#pragma once

#include "conn/publish.h"
#include "conn/pulse.h"
#include "conn/sizes.h"
#include "lib/cgroup_target.h"
#include "lib/word.h"
#include "source/clock.h"
#include "source/tls/link.h"

#define CHUNK_BYTES_MAX (1 << 30)
#define PREFACE_HEAD "PRI * HTTP/2"
/* What follows the length in the header of a SETTINGS frame: its type, no flags, and stream 0. */
#define SETTINGS_HEAD "\x04\0\0\0\0\0"
#define FRAME_LENGTH_BYTES 3
/* No session gets this far, so a write at this offset is never edited. */
#define OFFSET_UNPARSED (1ULL << 63)

/* Plaintext has no gaps and is never sent twice, so each direction is always where TCP would be. */
static __always_inline void chunk_place_plaintext(struct chunk *chunk,
						  const struct tls_session *session)
{
	__u64 client_bytes = session->is_server ? session->read_bytes : session->offered_bytes;
	__u64 server_bytes = session->is_server ? session->offered_bytes : session->read_bytes;

	chunk->depth = 1;
	chunk->target = session->target;
	chunk->from_client = chunk->is_incoming == session->is_server;
	chunk->client_spoke_last = session->client_spoke_last;
	chunk->rcv_nxt = chunk->copied_seq = client_bytes;
	chunk->received_bytes = client_bytes;
	chunk->snd_una = chunk->snd_nxt = server_bytes;
	chunk->acked_bytes = server_bytes;
	chunk->seq = chunk->from_client ? client_bytes : server_bytes;
	chunk->ack = chunk->from_client ? server_bytes : client_bytes;
}

static __always_inline void chunk_configure(struct chunk *chunk, const struct target_config *config)
{
	chunk->now_ns = bpf_ktime_get_ns();
	chunk->gate_is_closed = config->gate_is_closed;
	chunk->stop_ms = let_go_age_ms(config, chunk->now_ns);
	chunk->announces = config->announces && config->announces_in_tls;
	if (chunk->announces)
		chunk->second_of_day = clock_second_of_day();
}

__noinline int session_note_pending(struct tls_session *session)
{
	struct pending pending = {};

	if (session)
		session->is_busy = parser_pending(&session->parser, 0, 0, &pending) &&
				   (pending.requests || pending.responding || pending.streaming ||
				    pending.in_transaction);
	return 0;
}

/* A reply is accounted for when its packets leave, but a request has long arrived by now. */
static __always_inline void session_note_request(struct tls_session *session, __u64 now_ns,
						 enum activity activity)
{
	if (activity == ACTIVITY_STREAM)
		session->streamed_ns = now_ns;
	else if (activity != ACTIVITY_NONE)
		session->worked_ns = now_ns;
}

/* Parses the `bytes` at thread->plaintext, and returns their enum activity. */
__noinline int plaintext_feed(source_t *source, struct tls_session *session, __u32 bytes,
			      bool is_read)
{
	const struct target_config *config = session ? target_config(session->target) : NULL;
	struct chunk chunk = { .bytes = bytes, .is_incoming = is_read };
	enum activity activity;

	if (!config)
		return ACTIVITY_UNKNOWN;
	chunk_place_plaintext(&chunk, session);
	chunk_configure(&chunk, config);
	if (!session->parser.depth)
		session->counted_replies = 0;
	session->client_spoke_last = chunk.from_client;

	activity = parser_feed(source, &session->parser, &chunk);
	/* Any sooner, and a write in another thread would take a read's bytes for a gap. */
	*(is_read ? &session->read_bytes : &session->offered_bytes) += bytes;
	session_note_pending(session);
	if (!session->is_server) {
		session_publish(&session->parser, session->cookie);
		if (chunk.from_client)
			request_publish(&session->parser, session->cookie, session->target);
		return activity;
	}
	activity = pulse_take(source, &session->pulse, config, &chunk, activity);
	if (chunk.from_client)
		session_note_request(session, chunk.now_ns, activity);
	return activity;
}

/* Begins a server's session whose socket is not known. NULL if there is no room for it. */
static __always_inline struct tls_session *session_begin_unlinked(const struct tls_key *key,
								  bool is_from_start)
{
	struct tls_session *session = session_get(key);

	if (!session)
		return NULL;
	session->cookie = 0;
	session->target = task_target(bpf_get_current_task_btf());
	session->is_server = true;
	session->client_spoke_last = !is_from_start;
	session_restart(session, is_from_start);
	session->awaits_socket = is_from_start;
	return session;
}

static __always_inline bool read_is_preface(const struct tls_thread *thread, __u64 bytes)
{
	__u8 head[sizeof(PREFACE_HEAD) - 1];

	return bytes >= sizeof(head) &&
	       !bpf_probe_read_user(head, sizeof(head), (void *)thread->read.buffer) &&
	       BEGINS(head, PREFACE_HEAD);
}

/* Finds or makes the session for a read. False if there can be none. */
__noinline int read_prepare(struct tls_thread *thread, __u64 bytes)
{
	struct tls_session *session;

	if (!thread)
		return false;
	/*
	 * Go's handshake may receive the client's first requests too, and other goroutines read
	 * them with no receive. A server answers the preface at once, which will tell the socket.
	 */
	if (!link_read(thread))
		return read_is_preface(thread, bytes) &&
		       session_begin_unlinked(&thread->read.key, true);
	session = tls_session_find(&thread->read.key);
	if (!session || session->read_bytes > 1 || !read_is_preface(thread, bytes))
		return true;
	/* A server may send its settings before it reads the preface. They were no reply. */
	if (session->read_bytes)
		session->parser.depth = session->client_spoke_last = 0;
	session->greeting_may_count = true;
	return true;
}

static __always_inline void plaintext_read(source_t *source, struct tls_thread *thread, __u64 bytes)
{
	struct tls_session *session =
		read_prepare(thread, bytes) ? tls_session_find(&thread->read.key) : NULL;
	struct tcp_sock *tp;
	__u32 seq, overhead;

	if (!session)
		return;
	tp = (struct tcp_sock *)session->sk;
	seq = BPF_CORE_READ(tp, copied_seq);
	overhead = seq - session->read_seq - bytes;
	/* A read that filled its buffer may have left the rest of its record with the library. */
	if (bytes < thread->read.bytes &&
	    (overhead == TLS_1_3_OVERHEAD_BYTES || overhead == TLS_1_2_OVERHEAD_BYTES))
		session->record_overhead_bytes = overhead;

	thread->plaintext = thread->read.buffer;
	thread->parses_read = true;
	plaintext_feed(source, session, bytes_within(bytes, CHUNK_BYTES_MAX), true);
	/* Until now the socket was ahead of the parser, and so counted as having a request. */
	session->read_seq = seq;
}

/* The thread's previous write may still be waiting for a send to tell its socket. */
static __always_inline void unlinked_write_abandon(struct tls_thread *thread)
{
	const struct tls_session *session = tls_session_find(&thread->write.key);

	if (!session || session->cookie)
		return;
	tls_session_delete(&thread->write.key);
	thread->has_skipped_send = true;
}

/*
 * Go writes HTTP/2's settings in one thread while it reads the preface in another, and a parser
 * cannot start in both directions at once. The settings answer nothing, so they are left out.
 */
static __always_inline bool write_is_early_greeting(const struct tls_call *write)
{
	const struct tls_session *session = tls_session_find(&write->key);
	__u8 head[FRAME_LENGTH_BYTES + sizeof(SETTINGS_HEAD) - 1];

	return write->goroutine && !(session && session->read_bytes) &&
	       write->bytes >= sizeof(head) &&
	       !bpf_probe_read_user(head, sizeof(head), (void *)write->buffer) &&
	       BEGINS(head + FRAME_LENGTH_BYTES, SETTINGS_HEAD);
}

/* As session_begin_unlinked() on a guess, but in one step that leaves the reader's work alone. */
static __always_inline void session_begin_at_greeting(const struct tls_key *key)
{
	static const struct tls_session guess = {
		.read_bytes = 1,
		.written_bytes = 1,
		.offered_bytes = 1,
		.is_server = true,
		.client_spoke_last = true,
		.sent_activity = ACTIVITY_NONE,
	};
	struct tls_session *session = session_get_from(key, &guess);

	if (session && !session->target)
		session->target = task_target(bpf_get_current_task_btf());
}

/* Finds or makes the session for a write. False if the write is not to be parsed. */
__noinline int write_prepare(struct tls_thread *thread, const struct tls_key *key)
{
	struct tls_session *session;
	struct tcp_sock *tp;
	bool goes_on;

	if (!thread || !key)
		return false;
	goes_on = thread->awaits_send && tls_keys_equal(&thread->write.key, key);
	if (thread->awaits_send && !goes_on)
		unlinked_write_abandon(thread);
	thread->write.key = *key;
	if (write_is_early_greeting(&thread->write)) {
		session_begin_at_greeting(key);
		thread->write.offset = OFFSET_UNPARSED;
		/* Its send still tells the socket. */
		thread->awaits_send = true;
		return false;
	}
	session = session_get(&thread->write.key);
	thread->awaits_send = session;
	if (!session)
		return false;

	if (session_is_linked(session, key)) {
		tp = (struct tcp_sock *)session->sk;
		if (!tls_session_explains(session, BPF_CORE_READ(tp, write_seq)))
			session_restart(session, false);
	} else if (!session->awaits_socket &&
		   (session->cookie || !goes_on || !session->offered_bytes)) {
		/* Its buffer will be gone when the socket is known, so it is parsed on a guess. */
		session_begin_unlinked(&thread->write.key, false);
	}
	return true;
}

/* A guess that was too high would never be reached, but a client that asks again has had it all. */
static __always_inline bool session_has_caught_up(const struct tls_session *session,
						  __u32 write_seq)
{
	struct tcp_sock *tp = (struct tcp_sock *)session->sk;

	return session->cookie && (seq_distance(session->due_seq, write_seq) >= 0 ||
				   (session->is_due_guessed && session->client_spoke_last &&
				    write_seq == BPF_CORE_READ(tp, snd_una)));
}

/* Says how far the socket will get with `bytes` more. True if it has sent all that came before. */
__noinline int session_expect(struct tls_session *session, __u32 bytes)
{
	struct tcp_sock *tp;
	bool has_caught_up;
	__u32 write_seq;

	if (!session)
		return false;
	tp = (struct tcp_sock *)session->sk;
	write_seq = BPF_CORE_READ(tp, write_seq);
	has_caught_up = session_has_caught_up(session, write_seq);
	if (has_caught_up) {
		session->due_seq = write_seq;
		session->overhead_bytes = 0;
		session->is_due_guessed = false;
	}
	/* A first write that answers no known request may be the retry of one that is half sent. */
	session->is_due_guessed |= session->offered_bytes == 1 && !session->is_busy;
	session->offered_ns = bpf_ktime_get_ns();
	/* A record adds under 100 bytes, and no library fills one with less than 1,000. */
	session->overhead_bytes += bytes / 10 + 100;
	session->due_seq += bytes;
	return has_caught_up && write_seq == BPF_CORE_READ(tp, snd_nxt);
}

/*
 * A write is parsed as it begins, before the client can have answered it. If the library takes only
 * a part, it is offered the rest again, and that is not parsed twice.
 */
static __always_inline void plaintext_write(source_t *source, struct tls_thread *thread)
{
	struct tls_session *session = tls_session_find(&thread->write.key);
	__u64 bytes = thread->write.bytes, parsed_bytes;
	enum activity activity;
	bool is_flushed;

	if (!session)
		return;
	thread->write.offset = session->written_bytes;
	parsed_bytes = session->offered_bytes - session->written_bytes;
	if (bytes > parsed_bytes) {
		bytes = bytes_within(bytes - parsed_bytes, CHUNK_BYTES_MAX);
		thread->plaintext = thread->write.buffer + parsed_bytes;
		thread->parses_read = false;
		is_flushed = session_expect(session, bytes);
		activity = plaintext_feed(source, session, bytes, false);
		if (activity != ACTIVITY_NONE || is_flushed)
			session->sent_activity = activity;
	}
	/* Go's Write takes all or fails for good. */
	if (thread->write.goroutine)
		session->written_bytes = session->offered_bytes;
}

static __always_inline void plaintext_write_end(const struct tls_thread *thread, __u64 bytes)
{
	struct tls_session *session = tls_session_find(&thread->write.key);

	if (session && session->written_bytes + bytes <= session->offered_bytes)
		session->written_bytes += bytes;
}
