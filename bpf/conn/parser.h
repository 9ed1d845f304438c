/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The parser state of one connection. A protocol's state depends only on the bytes so far, never on
 * how they were cut into chunks.
 *
 * The two directions can run at once, on two CPUs, and neither may wait for the other. So each
 * writes its own half of the state, and a direction starts a protocol only while the other is not
 * running.
 */
#pragma once

#include "abi/consumer.h"
#include "abi/protocols.h"
#include "abi/request_line.h"
#include "conn/announcement.h"
#include "conn/summary.h"
#include "source/chunk.h"

#define PROTOCOL_STATE_BYTES 640

/* One direction of a connection. */
struct flow {
	__u64 skip_bytes; /* the next bytes that need no reading, and so may come in any order */
	__u32 next_seq;
	bool skips_line; /* nothing needs reading before the next LF */
	bool is_work; /* the message, frame or record under way is work */
};

enum call_op {
	CALL_READ,
	CALL_JOIN, /* start at this chunk, and read it */
	CALL_SWITCH, /* take over from `predecessor`, and read the rest of the chunk */
	CALL_CLASSIFY,
};

enum call_result {
	CALL_NOT_RUN, /* the protocol's parser program is not loaded yet */
	CALL_DONE,
	CALL_AGAIN, /* another protocol must read the chunk */
	CALL_NEEDS_MATCH, /* the protocol is a guess, and needs `match` to check it */
};

/* One run of a parser program. A tail call takes no arguments, so they are stored here. */
struct parser_call {
	struct chunk chunk;
	struct delivery_tag tag; /* set by classify() */
	__u32 match;
	__u8 op; /* enum call_op */
	__u8 result; /* enum call_result */
	__u8 protocol; /* the protocol whose parser runs */
	__u8 predecessor;
	__u8 successor; /* what the connection speaks after the bytes that have been read */
	__u8 answer; /* an enum activity, or an enum meaning */
	bool is_alone; /* the other direction was not running when this one began */
	bool may_join; /* a protocol may start: is_alone, and the chunk is in order and unread */
	bool has_match;
	bool saw_work;
};

enum { RUNNING_CLIENT = 1, RUNNING_SERVER = 2 };

/* What comes with the state of a layer inside TLS, when source/tls/mirror.h copies it here. */
struct inner_layer {
	__u32 counted_replies;
	__u8 activity; /* the enum activity of the bytes that the service is sending */
	__u8 record_overhead_bytes; /* 0 if it is not known */
	bool has_been_read; /* now or earlier: the offsets in this parser may not be TCP's */
	bool was_busy;
	bool has_unsent_work; /* the service or its socket holds a part of a reply */
	bool may_be_edited; /* --tls announce */
};

struct parser {
	struct parser_call calls[2]; /* indexed by chunk.is_incoming */
	__u32 running; /* a bit for each direction that is being read */
	__u32 depth; /* the chunk.depth of the layer that the fields below describe */

	__u64 tls_cookie; /* the socket's key in `tls_sockets`; 0 if it has none */
	struct inner_layer inner;
	__u8 uncounted_replies; /* the shortcut read them, and then left their chunk to `follow` */

	/* Only a connection that the target opened uses these, as it has no struct conn. */
	bool has_outbound_turn; /* a chunk has passed, so client_has_turn is known */
	bool client_has_turn; /* the client sent the latest chunk */
	bool is_published; /* it has an entry in `outbound_sessions` */
	bool needs_no_past; /* it is known to be no session, so only a drain has use for its bytes
			     */

	__u32 is_borrowed; /* a listener's parser is reading a packet for source/early.bpf.c */

	struct flow client;
	struct flow server;
	__u64 joined_bytes; /* how many bytes had been received when the protocol started */
	__u64 paused_ns; /* for pending.may_resume: when the client's pause began, at the latest */
	__u32 protocol;
	__u32 replies; /* replies to requests that are work; if multiplexed, only finished ones */
	__u32 response_heads; /* response heads that an announcement could have been written into */
	__u8 signs; /* how many chunks have fitted a guessed protocol, if it counts them */
	bool from_start; /* the server had written nothing when the protocol started */
	bool had_request; /* there is a sign of a request that we have no record of */
	bool lost_framing; /* the framing was lost, and has not been found again */
	bool awaits_body; /* the server has asked for the body of a request that we did not see */
	bool has_said_goodbye; /* the server has sent a GOAWAY */
	bool wants_goaway; /* from the summary, as of the server's latest chunk */
	bool heard_first_byte; /* we saw the client's first byte, so we know how it began */
	bool is_foreign; /* heard_first_byte, and the client's latest turn was no known request */
	bool heard_unframed; /* the client has sent bytes that were not read as requests */
	bool looks_encrypted; /* the client's latest turn began like a TLS record */
	struct announcement close;
	struct request_line line;
	__u64 state[PROTOCOL_STATE_BYTES / 8]; /* private to the protocol */
};

static __always_inline struct flow *parser_flow(struct parser *parser, bool from_client)
{
	return from_client ? &parser->client : &parser->server;
}

static inline bool parser_looks_encrypted(const struct parser *parser)
{
	return parser->protocol == PROTOCOL_ENCRYPTED || parser->depth ||
	       (parser->protocol == PROTOCOL_UNKNOWN && parser->looks_encrypted);
}

static inline void flow_skip(struct flow *flow, __u32 most)
{
	__u32 bytes = flow->skip_bytes < most ? flow->skip_bytes : most;

	flow->skip_bytes -= bytes;
	flow->next_seq += bytes;
}

/* Whether `seq` is past a byte that had to be read, and was not. */
static inline bool flow_has_missed(const struct flow *flow, __u32 seq)
{
	__s32 gap = seq_distance(flow->next_seq, seq);

	return gap > 0 && (__u64)gap > flow->skip_bytes;
}

/* How much of the chunk is still to be read. */
static inline __s32 chunk_left(const struct chunk *chunk, const struct flow *flow)
{
	return seq_distance(flow->next_seq, chunk->seq + chunk->bytes);
}
