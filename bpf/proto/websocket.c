// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * WebSocket frames, after RFC 6455: where each message ends, and whether the server has sent one
 * for each of the client's. The protocol has no requests, so that is a sign and never a proof.
 */
#include "conn/protocol.h"
#include "lib/heartbeat.h"

#define FLAG_FINAL 0x80
#define FLAG_DEFLATED 0x40
#define FLAG_MASKED 0x80
#define LENGTH_IN_2_BYTES 126
#define LENGTH_IN_8_BYTES 127
#define LENGTH_MAX (1ULL << 40)
#define MASK_BYTES 4

/* A client that sends this many messages before its first answer expects none. */
#define ONE_WAY_MESSAGES_MIN 3

enum opcode {
	OPCODE_CONTINUATION,
	OPCODE_TEXT,
	OPCODE_BINARY,
	OPCODE_CLOSE = 8,
	OPCODE_PING,
	OPCODE_PONG,
};

enum frame_phase { AT_OPCODE, AT_LENGTH, IN_LENGTH, IN_MASK, IN_TEXT };

/* A guess is proven by a whole frame from the server, one from the client, and one more. */
enum signs { SIGNS_PROVEN, SIGNS_SERVER, SIGNS_SERVER_TWICE, SIGNS_BOTH };

struct side {
	struct heartbeat heartbeat;
	__u64 length;
	__u32 mask;
	__u32 messages; /* the server counts only those that can be an answer */
	__u8 first; /* the first byte of the frame */
	__u8 phase;
	__u8 left; /* the bytes that remain of the phase */
	bool in_message; /* a continuation is to come */
	bool has_closed;
};

struct websocket {
	struct side client;
	struct side server;
	__u32 asked_at_answer; /* client.messages when the server last sent a message */
	bool has_pushed; /* the server has sent a message that answers none */
	bool is_joined;
};

DEFINE_STATE(struct websocket);

static __always_inline __u8 frame_opcode(__u8 first)
{
	return first & ~(FLAG_FINAL | FLAG_DEFLATED);
}

static __always_inline bool frame_is_control(__u8 first)
{
	return is_between(first, FLAG_FINAL | OPCODE_CLOSE, FLAG_FINAL | OPCODE_PONG);
}

/* The chunk must be one whole frame. A short binary request can look like a client's by chance. */
static __u32 detect(const struct peek *peek)
{
	const __u8 *head = peek->head;
	__u32 bytes = head[1] & ~FLAG_MASKED;
	bool is_masked = head[1] & FLAG_MASKED;

	if (bytes == LENGTH_IN_2_BYTES)
		bytes = 2 + big_endian(head + 2, 2);
	if (is_masked != peek->from_client || peek->bytes != 2 + MASK_BYTES * is_masked + bytes)
		return 0;
	if (!is_between(head[0], FLAG_FINAL | OPCODE_PING, FLAG_FINAL | OPCODE_PONG) &&
	    !is_between(frame_opcode(head[0]), OPCODE_TEXT, OPCODE_BINARY))
		return 0;
	return MATCH_UNPROMPTED | (peek->from_client ? 0 : MATCH_JOINS);
}

static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	struct websocket *socket = state_of(parser);

	if (predecessor)
		return;
	parser->signs = SIGNS_SERVER;
	socket->is_joined = true;
	/* The first message that we see is no push if the client has just spoken. */
	socket->asked_at_answer = -(__u32)chunk->client_spoke_last;
}

static bool is_refuted(struct parser *parser, const struct chunk *chunk, __u32 match)
{
	const struct flow *flow = parser_flow(parser, chunk->from_client);

	if ((match & MATCH_PROTOCOL) != PROTOCOL_WEBSOCKET)
		return match & MATCH_DISTINCT;
	if (flow->skip_bytes)
		return false;
	if (chunk->from_client)
		parser->signs = SIGNS_BOTH;
	else
		parser->signs = parser->signs == SIGNS_BOTH ? SIGNS_PROVEN : SIGNS_SERVER_TWICE;
	return false;
}

static __always_inline void message_count(struct websocket *socket, bool from_client)
{
	__u32 asked = READ_ONCE(socket->client.messages);

	if (from_client) {
		socket->client.messages++;
		return;
	}
	if (asked != socket->server.messages)
		socket->server.messages++;
	else if (asked == socket->asked_at_answer)
		socket->has_pushed = true;
	socket->asked_at_answer = asked;
}

/* Only a short, plain text can be a heartbeat, so no other payload is read. */
static __always_inline void header_end(struct websocket *socket, struct side *side,
				       struct flow *flow, bool from_client)
{
	side->phase = AT_OPCODE;
	if (side->first == (FLAG_FINAL | OPCODE_TEXT) && side->length <= HEARTBEAT_BYTES_MAX) {
		side->heartbeat = (struct heartbeat){};
		side->left = side->length;
		side->phase = side->left ? IN_TEXT : AT_OPCODE;
		return;
	}
	flow->skip_bytes = side->length;
	side->has_closed |= frame_opcode(side->first) == OPCODE_CLOSE;
	if (frame_is_control(side->first))
		return;
	flow->is_work = true;
	side->in_message = !(side->first & FLAG_FINAL);
	if (!side->in_message)
		message_count(socket, from_client);
}

static __always_inline void text_read(struct websocket *socket, struct side *side,
				      struct flow *flow, bool from_client, __u8 byte)
{
	side->mask = side->mask << 8 | side->mask >> 24;
	byte ^= side->mask;
	heartbeat_read(&side->heartbeat, byte);
	if (--side->left)
		return;
	side->phase = AT_OPCODE;
	/* Socket.IO's ping is "2", and its pong is "3". */
	if (heartbeat_was_read(&side->heartbeat) ||
	    (side->length == 1 && is_between(byte, '2', '3')))
		return;
	flow->is_work = true;
	message_count(socket, from_client);
}

static __always_inline bool opcode_read(struct side *side, struct flow *flow, __u8 byte)
{
	side->first = byte;
	side->phase = AT_LENGTH;
	side->length = side->mask = 0;
	flow->is_work = false;
	if (frame_is_control(byte))
		return true;
	return side->in_message ? frame_opcode(byte) == OPCODE_CONTINUATION :
				  is_between(frame_opcode(byte), OPCODE_TEXT, OPCODE_BINARY);
}

/* Returns false if no sender could have written the byte. */
static __always_inline bool length_read(struct side *side, bool from_client, __u8 byte)
{
	__u8 length = byte & ~FLAG_MASKED;

	if (side->phase == IN_LENGTH) {
		side->length = side->length << 8 | byte;
		side->left--;
		return side->length <= LENGTH_MAX;
	}
	side->phase = IN_LENGTH;
	side->left = length == LENGTH_IN_8_BYTES ? 8 : length == LENGTH_IN_2_BYTES ? 2 : 0;
	side->length = side->left ? 0 : length;
	return !!(byte & FLAG_MASKED) == from_client &&
	       !(side->left && frame_is_control(side->first));
}

/* A server that has sent several frames may be part way through a long one that we missed. */
static __always_inline enum protocol framing_lose(struct parser *parser, bool from_client)
{
	if (parser->signs && (from_client || parser->signs == SIGNS_SERVER))
		return PROTOCOL_UNKNOWN;
	parser->server.is_work = true;
	return PROTOCOL_STREAM;
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	struct websocket *socket = state_of(parser);
	bool from_client = chunk->from_client;
	struct side *side = from_client ? &socket->client : &socket->server;
	struct flow *flow = parser_flow(parser, from_client);

	(void)rules;
	switch (side->phase) {
	case AT_OPCODE:
		return opcode_read(side, flow, byte) ? PROTOCOL_WEBSOCKET :
						       framing_lose(parser, from_client);
	case IN_TEXT:
		text_read(socket, side, flow, from_client, byte);
		return PROTOCOL_WEBSOCKET;
	case IN_MASK:
		side->mask = side->mask << 8 | byte;
		side->left--;
		break;
	default:
		if (!length_read(side, from_client, byte))
			return framing_lose(parser, from_client);
		if (!side->left && from_client) {
			side->phase = IN_MASK;
			side->left = MASK_BYTES;
		}
	}
	if (!side->left)
		header_end(socket, side, flow, from_client);
	return PROTOCOL_WEBSOCKET;
}

static __always_inline bool side_is_between_messages(const struct side *side,
						     const struct flow *flow)
{
	return side->phase == AT_OPCODE && !flow->skip_bytes && !side->in_message;
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct websocket *socket = state_of(parser);
	__u32 answers = socket->server.messages, unanswered = socket->client.messages - answers;

	owed->is_duplex = true;
	if (socket->client.has_closed || socket->server.has_closed)
		return true;
	owed->streaming = true;
	owed->is_joined = socket->is_joined;
	owed->requests = answers || unanswered < ONE_WAY_MESSAGES_MIN ? !!unanswered : 0;
	owed->responding = socket->server.in_message;
	owed->is_answer = answers && unanswered == 1 && !socket->has_pushed;
	owed->is_even = answers && !unanswered && !socket->has_pushed && !socket->is_joined &&
			side_is_between_messages(&socket->client, &parser->client) &&
			side_is_between_messages(&socket->server, &parser->server);
	return true;
}

/* Reports go on calling it a stream, as they do if the framing is lost. */
static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct websocket *socket = state_of(parser);
	bool is_open = !parser->signs && !socket->client.has_closed && !socket->server.has_closed;

	summary->protocol = PROTOCOL_STREAM;
	summary->is_guess = summary->is_unframed = parser->signs;
	summary->has_request_line = !socket->is_joined;
	summary->is_session = summary->is_subscriber = !parser->signs;
	/* The client has had a message since its own last one, and so may be taking turns. */
	summary->may_let_go = !parser->signs && socket->server.messages &&
			      socket->asked_at_answer == socket->client.messages &&
			      side_is_between_messages(&socket->client, &parser->client);
	summary->wants_goaway =
		is_open && side_is_between_messages(&socket->server, &parser->server);
}

/* The chunk begins a frame, since may_let_go was set. */
static enum meaning classify(source_t *source, const struct chunk *chunk, struct delivery_tag *tag)
{
	__u8 head[2] = {};

	(void)tag;
	if (!chunk_copy_head(source, chunk, head, sizeof(head)) || !frame_is_control(head[0]))
		return MEANS_OTHER;
	if (frame_opcode(head[0]) == OPCODE_CLOSE)
		return MEANS_DONE;
	return chunk->bytes <= 2U + MASK_BYTES + (head[1] & ~FLAG_MASKED) ? MEANS_HEARTBEAT :
									    MEANS_OTHER;
}

DEFINE_PROTOCOL(websocket, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct websocket), .begin = begin, .parse = parse,
		.is_refuted = is_refuted, .classify = classify);
