/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The packet program's part in reading TLS: it tells the probes which sockets are encrypted. */
#pragma once

#include "gate/inside.h"
#include "lib/tls_record.h"
#include "source/tls/mirror.h"

#define CLIENT_HELLO 1
#define TURNS_MAX 255
/* In TLS 1.3 an alert claims to be data, and only its size gives it away. */
#define ALERT_1_3_BYTES (2 + TLS_1_3_OVERHEAD_BYTES)

/* The agent sets this once it has loaded the probes. Until then a packet pays for nothing here. */
bool has_tls_probes;

struct record_head {
	__u8 type;
	__u8 major_version;
	__u8 minor_version;
	__u8 length[2];
	__u8 message;
};

static __always_inline bool head_begins_record(const struct record_head *head)
{
	return head->type >= TLS_CHANGE_CIPHER && head->type <= TLS_DATA &&
	       head->major_version == TLS_MAJOR_VERSION;
}

static __always_inline struct tls_socket *socket_get(struct __sk_buff *skb, struct parser *parser,
						     const struct tls_socket *blank)
{
	__u64 cookie = bpf_get_socket_cookie(skb);
	struct tls_socket *socket = tls_socket_find(cookie);

	parser->tls_cookie = cookie;
	if (socket && socket->since_ns == blank->since_ns)
		return socket;
	bpf_map_update_elem(&tls_sockets, &cookie, blank, BPF_ANY);
	return tls_socket_find(cookie);
}

static __always_inline void socket_note_turn(struct tls_socket *socket, const struct tcp_sock *tp,
					     const struct chunk *chunk,
					     const struct record_head *head, bool client_spoke_last)
{
	if (!chunk->is_incoming || tp->copied_seq == tp->rcv_nxt)
		socket->client_spoke_last = client_spoke_last;
	if (chunk->is_incoming != socket->is_server)
		return;
	if (head->type == TLS_HANDSHAKE && head->message == CLIENT_HELLO && !socket->client_turns)
		socket->client_turns = 1;
	/* A turn that is yet to be read is still where the library's next plaintext begins. */
	else if (socket->client_turns && socket->client_turns < TURNS_MAX &&
		 (!chunk->is_incoming || tp->copied_seq == tp->rcv_nxt))
		socket->client_turns += !client_spoke_last;
}

/* The probes publish an outbound session themselves, and only they can keep it up to date. */
static __always_inline void outbound_check(struct parser *parser, const struct tcp_sock *tp,
					   const struct target_config *config)
{
	const struct tls_session *session = socket_session(parser, config);

	if (session && tls_session_explains(session, tp->write_seq)) {
		parser->inner.has_been_read = parser->is_published = true;
	} else if (parser->inner.has_been_read) {
		parser->inner.has_been_read = false;
		bpf_map_delete_elem(&outbound_sessions, &parser->tls_cookie);
	}
}

/* The replies that a packet of the service's is the first to carry are counted with it. */
static __always_inline void replies_take(struct parser *parser, const struct target_config *config)
{
	struct tls_session *session = parser->depth ? socket_session(parser, config) : NULL;

	if (session)
		session->counted_replies = parser->replies;
}

/* A FIN follows all of the socket's bytes, but an RST discards those that are unsent. */
static __always_inline bool reset_drops_bytes(const struct tcp_sock *tp)
{
	return ((const struct sock_common *)tp)->skc_state == BPF_TCP_CLOSE &&
	       tp->write_seq - tp->snd_nxt > 1;
}

/* It is global, so that the verifier does not walk the rest of tls_follow() for each outcome. */
__noinline int packet_mirror(struct __sk_buff *skb, struct conn *conn, const struct chunk *chunk)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);

	return tp && conn && chunk &&
	       conn_mirror(conn, tp, !chunk->is_incoming && !chunk->closes, reset_drops_bytes(tp));
}

/* Call this before anything else looks at the packet. `conn` is NULL for an outbound socket. */
__noinline int tls_follow(struct __sk_buff *skb, struct conn *conn, struct chunk *chunk)
{
	struct tcp_sock *tp = packet_tcp_sock(skb);
	struct bpf_sock *sk = packet_sock(skb);
	const struct target_config *config;
	struct tls_socket *socket, blank = { .is_server = conn };
	struct record_head head = {};
	struct parser *parser;

	if (!tp || !sk || !chunk)
		return 0;
	packet_mirror(skb, conn, chunk);
	blank.target = conn ? conn->target : sock_target(sk);
	config = target_config(blank.target);
	if (!config || !chunk->bytes)
		return 0;
	parser = parser_find(tp);
	if (parser && !conn)
		outbound_check(parser, tp, config);
	blank.since_ns = config->tls_since_ns;
	if (!blank.since_ns || (!conn && ((struct sock *)tp)->sk_max_ack_backlog))
		return 0;

	chunk_copy_head(skb, chunk, &head, sizeof(head));
	if (head_begins_record(&head))
		parser = parser_create(tp);
	else if (!parser || !parser->tls_cookie)
		return 0;
	socket = parser ? socket_get(skb, parser, &blank) : NULL;
	if (!socket)
		return 0;
	chunk->is_alert = head_begins_record(&head) &&
			  (head.type == TLS_ALERT || chunk->bytes == ALERT_1_3_BYTES);
	socket_note_turn(socket, tp, chunk, &head,
			 conn ? tp->bytes_received > conn->answered_bytes :
				parser->client_has_turn);
	if (!chunk->is_incoming && seq_distance(tp->snd_nxt, chunk->seq + chunk->bytes) > 0)
		replies_take(parser, config);
	return 0;
}
