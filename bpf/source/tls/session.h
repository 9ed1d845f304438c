/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A probe sees a library's session and no socket, and the packet program sees the reverse. Each
 * keeps a record of its own end here, and link.h pairs the two.
 */
#pragma once

#include "abi/pulse.h"
#include "abi/tls.h"
#include "conn/parser.h"
#include "source/tls/key.h"

/* The packet program makes one for each socket that carries TLS records. */
struct tls_socket {
	struct tls_key session; /* all zeros until it is linked */
	__u64 target;
	__u64 since_ns; /* target_config.tls_since_ns: any other means that the probes had a gap */
	__u8 client_turns; /* from the client's hello on, if we saw that; it saturates */
	bool is_server;
	bool client_spoke_last; /* before the latest bytes sent, or the oldest that are unread */
};

struct tls_session {
	__u64 cookie; /* of its socket; 0 while that is not known */
	struct sock *sk;
	__u64 target;

	/* Offsets in the plaintext. They begin at 1 if earlier bytes may have been missed. */
	__u64 read_bytes;
	__u64 written_bytes; /* what the library has taken */
	__u64 offered_bytes; /* what has been parsed: more, while a write is yet to be retried */

	/* Where the plaintext so far puts the socket, in TCP's sequence numbers. */
	__u32 read_seq;
	__u32 due_seq; /* write_seq reaches this once all that was offered has been sent */
	__u32 overhead_bytes; /* the most by which record headers and tags may add to due_seq */
	__u8 record_overhead_bytes; /* what one record adds, if the sizes have shown it */
	bool is_due_guessed; /* due_seq may count bytes that had been sent before they were seen */
	bool is_link_guessed; /* only a send that followed a write speaks for this socket */

	bool is_server;
	bool client_spoke_last;
	bool is_busy; /* the parser has something pending */
	bool awaits_socket; /* it has been parsed from HTTP/2's preface on, and is not linked yet */
	bool greeting_may_count; /* the packet program may have taken its first write for a reply */
	__u8 sent_activity; /* the enum activity of the bytes that the socket is sending */
	__u32 counted_replies; /* how many of parser.replies the packet program has counted */
	__u64 offered_ns; /* when the latest write was parsed */
	__u64 worked_ns; /* when the client last sent work */
	__u64 streamed_ns; /* when it last sent a stream's data */
	struct pulse pulse;
	struct parser parser;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TLS_SOCKETS_MAX);
	__type(key, __u64);
	__type(value, struct tls_socket);
} tls_sockets SEC(".maps") __weak;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TLS_SOCKETS_MAX);
	__type(key, struct tls_key);
	__type(value, struct tls_session);
} tls_sessions SEC(".maps") __weak;

static __always_inline struct tls_socket *tls_socket_find(__u64 cookie)
{
	return bpf_map_lookup_elem(&tls_sockets, &cookie);
}

/* The key is copied, as Linux 6.1 takes none from memory that was passed to a global function. */
static __always_inline struct tls_session *tls_session_find(const struct tls_key *key)
{
	struct tls_key copy = *key;

	return bpf_map_lookup_elem(&tls_sessions, &copy);
}

static __always_inline void tls_session_delete(const struct tls_key *key)
{
	struct tls_key copy = *key;

	bpf_map_delete_elem(&tls_sessions, &copy);
}

/* A library sends session tickets and alerts by itself, with no write that a probe could see. */
#define TLS_UNSEEN_BYTES_MAX 4096

/* False if the socket has been given more than the probed writes account for. */
static __always_inline bool tls_session_explains(const struct tls_session *session, __u32 write_seq)
{
	return seq_distance(session->due_seq + session->overhead_bytes, write_seq) <=
	       TLS_UNSEEN_BYTES_MAX;
}
