// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The NATS client protocol. The server acknowledges nothing, so only a message with a reply subject
 * leaves something open. That covers JetStream too: its publishes are requests, and a consumer
 * acknowledges a delivery by responding to it.
 */
#include "lib/tls_record.h"
#include "proto/broker/client.h"
#include "proto/nats/line.h"
#include "proto/nats/requests.h"

/* A connection that was met in mid-stream is proven by this many well-formed lines. */
#define SIGNS_ENOUGH 2

enum stage { AT_LINE, AT_PAYLOAD_CR, AT_LF };

struct side {
	struct control_line line;
	__u8 stage;
};

struct nats {
	struct broker_client peer;
	struct side client;
	struct side server;
	struct requests made; /* by the client */
	struct requests served; /* by the client, to which they were delivered */
	bool has_client_spoken;
};

DEFINE_STATE(struct nats);

/*
 * This comes before HTTP/1, which would take any chunk that begins with a capital. A client's PING
 * is left to its PONG, since Redis has the same command.
 */
static __u32 detect(const struct peek *peek)
{
	const __u8 *head = peek->head;
	bool fits;

	if (peek->is_first) {
		fits = peek->from_client ? BEGINS(head, "CONNECT {") : BEGINS(head, "INFO {");
		return fits ? MATCH_JOINS | MATCH_DISTINCT : 0;
	}
	if (!BEGINS(peek->tail + PEEK_TAIL_BYTES - 2, "\r\n"))
		return 0;
	if (peek->from_client)
		fits = (BEGINS(head, "PUB ") && head[4] != '/') || BEGINS(head, "HPUB ");
	else
		fits = BEGINS(head, "MSG ") || BEGINS(head, "HMSG ") || BEGINS(head, "PING\r");
	return fits || BEGINS(head, "PONG\r") ? MATCH_JOINS : 0;
}

static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	(void)predecessor;
	if (chunk->received_bytes)
		client_join(parser, &state_of(parser)->peer, chunk);
}

/* A pull waits for messages as a subscription does, and is owed nothing. */
static __always_inline void publish_note(struct nats *nats, const struct chunk *chunk)
{
	const struct control_line *line = &nats->client.line;

	client_note_publish(&nats->peer, line_extra_fields(line));
	requests_answer(&nats->served, line->hashes[1]);
	if (line->is_pull)
		nats->peer.has_subscribed = true;
	else if (line_extra_fields(line))
		requests_add(&nats->made, line_reply_subject(line), chunk->now_ns);
}

static __always_inline void message_note(struct parser *parser, const struct chunk *chunk)
{
	struct nats *nats = state_of(parser);
	const struct control_line *line = &nats->server.line;

	parser->replies++;
	if (!requests_answer(&nats->made, line->hashes[1]))
		client_note_delivery(parser, &nats->peer, chunk);
	if (line_extra_fields(line))
		requests_add(&nats->served, line_reply_subject(line), chunk->now_ns);
}

/* JetStream's heartbeats, and its word that a pull has expired, are a status line and no more. */
static __always_inline bool line_is_status(const struct control_line *line)
{
	return line->has_headers && line->subject_first == '_' && !line_extra_fields(line) &&
	       line->hashes[3] == line->hashes[4];
}

static __always_inline enum protocol line_end(struct parser *parser, const struct chunk *chunk,
					      struct side *side)
{
	struct flow *flow = parser_flow(parser, chunk->from_client);
	struct nats *nats = state_of(parser);
	const struct control_line *line = &side->line;

	if (line->verb == VERB_PUBLISH || line->verb == VERB_MESSAGE) {
		if (line_extra_fields(line) > 1 || line->number > PAYLOAD_BYTES_MAX)
			return PROTOCOL_UNKNOWN;
		if (!chunk->from_client && line_is_status(line)) {
			requests_answer(&nats->made, line->hashes[1]);
		} else {
			flow->is_work = !line->is_pull && client_is_timely(&nats->peer, chunk);
			if (chunk->from_client)
				publish_note(nats, chunk);
			else
				message_note(parser, chunk);
		}
		flow->skip_bytes = line->number;
		side->stage = AT_PAYLOAD_CR;
	} else if (line->verb == VERB_SUBSCRIBE) {
		nats->peer.has_subscribed |= !line_names_inbox(line);
	} else if (line->verb == VERB_PING || line->verb == VERB_PONG) {
		/* The PONG that answers it confirms all that the client has published. */
		if (chunk->from_client && line->verb == VERB_PING)
			nats->peer.unconfirmed = 0;
		requests_expire(chunk->from_client ? &nats->made : &nats->served, chunk->now_ns);
	}
	parser->signs += parser->signs < SIGNS_ENOUGH;
	side->line = (struct control_line){};
	return PROTOCOL_NATS;
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	struct flow *flow = parser_flow(parser, chunk->from_client);
	struct nats *nats = state_of(parser);
	struct side *side = chunk->from_client ? &nats->client : &nats->server;
	struct control_line *line = &side->line;

	(void)rules;
	if (side->stage == AT_PAYLOAD_CR) {
		side->stage = AT_LF;
		return byte == '\r' ? PROTOCOL_NATS : PROTOCOL_UNKNOWN;
	}
	if (side->stage == AT_LF) {
		side->stage = AT_LINE;
		return byte == '\n' ? PROTOCOL_NATS : PROTOCOL_UNKNOWN;
	}
	if (line->verb && byte == '\n')
		return line_end(parser, chunk, side);
	if (line->verb)
		return line_read_field(line, byte) ? PROTOCOL_NATS : PROTOCOL_UNKNOWN;

	flow->is_work = false;
	if (chunk->from_client) {
		/* A client that wants TLS answers the server's INFO with its hello. */
		if (!nats->has_client_spoken && byte == TLS_HANDSHAKE)
			return PROTOCOL_ENCRYPTED;
		nats->has_client_spoken = true;
		nats->peer.is_held = false;
	}
	if (!line_read_verb(line, chunk->from_client, byte))
		return PROTOCOL_UNKNOWN;
	flow->skips_line = line->verb == VERB_OPAQUE;
	/* A client that logs in has a first message on its way. */
	flow->is_work = line->verb && RECENT_IS(line, "connect");
	return PROTOCOL_NATS;
}

static __always_inline bool is_in_operation(const struct side *side)
{
	return side->stage | side->line.verb | side->line.recent;
}

static __always_inline bool is_guess(const struct parser *parser)
{
	return state_of(parser)->peer.was_joined && parser->signs < SIGNS_ENOUGH;
}

/* A request may have no responder, so it is no proof of work. */
static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct nats *nats = state_of(parser);

	client_pending(&nats->peer, requests_open(&nats->served), owed);
	owed->presumed |= requests_open(&nats->made) && !nats->peer.is_late;
	owed->requests = owed->arriving = is_in_operation(&nats->client);
	owed->responding = is_in_operation(&nats->server);
	return true;
}

static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct nats *nats = state_of(parser);

	summary->protocol = PROTOCOL_NATS;
	summary->is_guess = is_guess(parser);
	summary->is_established = summary->is_exact = !is_guess(parser);
	client_describe(&nats->peer, summary);
	summary->may_let_go = !is_guess(parser) && nats->peer.has_published &&
			      !is_in_operation(&nats->client) &&
			      !client_is_awaited(&nats->peer, requests_open(&nats->served));
}

/* A PING always passes: it is how a publisher learns that the server has its messages. */
static enum meaning classify_request(source_t *source, struct parser *parser,
				     const struct chunk *chunk)
{
	struct nats *nats = state_of(parser);
	__u8 head[PEEK_HEAD_BYTES] = {};
	bool may_respond;

	chunk_copy_head(source, chunk, head, sizeof(head));
	if (lower_case(head[0]) == 'u' || lower_case(head[3]) == 'g' ||
	    BEGINS(head, "PUB $JS.ACK."))
		return MEANS_DONE;
	if (client_is_one_way(&nats->peer))
		return MEANS_DONE;
	may_respond = BEGINS(head, "PUB _") || BEGINS(head, "HPUB _");
	if (may_respond && requests_open(&nats->served) && !nats->peer.is_held)
		return MEANS_DONE;
	return client_classify_work(&nats->peer, chunk);
}

/* While a request is with the client, whatever it sends may be the response. */
static enum meaning classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes)
{
	struct nats *nats = state_of(parser);

	if (bytes <= sizeof("PING\r\n") - 1 || client_is_one_way(&nats->peer) ||
	    (requests_open(&nats->served) && !nats->peer.is_held))
		return MEANS_DONE;
	return client_classify_work(&nats->peer, chunk);
}

DEFINE_PROTOCOL(nats, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct nats), .begin = begin, .parse = parse,
		.is_refuted = match_is_distinct, .classify_request = classify_request,
		.classify_record = classify_record);
