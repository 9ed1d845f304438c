// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * MQTT 3.1, 3.1.1 and 5. Only a packet's type, length and identifier are read, which all versions
 * put in the same places. Topics, properties and payloads are skipped.
 */
#include "proto/broker/client.h"
#include "proto/broker/ledger.h"
#include "proto/mqtt/detect.h"

/* A connection that was met in mid-stream is proven by this many well-formed packets. */
#define SIGNS_ENOUGH 2
#define REASON_FAILURE 0x80

enum stage { AT_TYPE, AT_LENGTH, AT_TOPIC_LENGTH, AT_ID, AT_REASON };

struct packet_reader {
	__u32 left; /* what remains of the packet, after the bytes that are read or being skipped */
	__u16 number;
	__u8 first; /* the packet's type and flags */
	__u8 stage;
	__u8 bytes; /* how much of the current field has been read */
};

struct mqtt {
	struct broker_client peer;
	struct packet_reader client;
	struct packet_reader server;
	struct ledger requests; /* CONNECT, SUBSCRIBE and UNSUBSCRIBE */
	struct ledger publishes; /* at QoS 1 */
	struct ledger handshakes; /* at QoS 2, from PUBLISH to PUBCOMP */
	struct ledger deliveries; /* at either */
};

DEFINE_STATE(struct mqtt);

static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	(void)predecessor;
	if (!chunk->from_client || chunk->received_bytes)
		client_join(parser, &state_of(parser)->peer, chunk);
}

static __always_inline void publish_note(struct parser *parser, const struct chunk *chunk,
					 __u8 first, __u16 id)
{
	struct mqtt *mqtt = state_of(parser);
	struct ledger *ledger = &mqtt->deliveries;

	if (chunk->from_client) {
		ledger = packet_qos(first) == 2 ? &mqtt->handshakes : &mqtt->publishes;
		client_note_publish(&mqtt->peer, packet_qos(first));
	} else {
		client_note_delivery(parser, &mqtt->peer, chunk);
		parser->replies++;
	}
	/* A message that is sent again may get only one acknowledgement. */
	if (packet_qos(first) && !(first & FLAG_DUPLICATE && ledger_open(ledger)))
		ledger_send(ledger, id);
}

static __always_inline void acknowledgement_note(struct parser *parser, const struct chunk *chunk,
						 __u8 type, __u16 id)
{
	struct mqtt *mqtt = state_of(parser);
	struct ledger *ledger = type == PUBACK ? &mqtt->publishes : &mqtt->handshakes;

	ledger_settle(chunk->from_client ? &mqtt->deliveries : ledger, id);
	if (!chunk->from_client)
		parser->replies++;
}

/* Runs once all that matters of a packet has been read. */
static __always_inline enum protocol packet_end(struct parser *parser, const struct chunk *chunk,
						struct packet_reader *reader, bool has_failed)
{
	struct mqtt *mqtt = state_of(parser);
	__u8 type = packet_type(reader->first);

	if (type == PUBLISH) {
		publish_note(parser, chunk, reader->first, reader->number);
	} else if (type == PUBACK || type == PUBCOMP || has_failed) {
		acknowledgement_note(parser, chunk, type, reader->number);
	} else if (type == CONNECT || type == SUBSCRIBE || type == UNSUBSCRIBE) {
		mqtt->peer.has_subscribed |= type == SUBSCRIBE;
		ledger_send(&mqtt->requests, 0);
	} else if (type == CONNACK || type == SUBACK || type == UNSUBACK) {
		ledger_settle(&mqtt->requests, 0);
	}
	parser->signs += parser->signs < SIGNS_ENOUGH;
	parser_flow(parser, chunk->from_client)->skip_bytes += reader->left;
	*reader = (struct packet_reader){ .first = reader->first };
	return PROTOCOL_MQTT;
}

static __always_inline enum protocol packet_begin(struct parser *parser, const struct chunk *chunk,
						  struct packet_reader *reader, __u8 byte)
{
	struct broker_client *peer = &state_of(parser)->peer;
	__u32 type = TYPE(packet_type(byte));
	bool is_timely;

	if (!packet_may_begin_with(byte, chunk->from_client))
		return PROTOCOL_UNKNOWN;
	*reader = (struct packet_reader){ .first = byte, .stage = AT_LENGTH };
	if (chunk->from_client)
		peer->is_held = false;
	is_timely = !(type & IDLE_TYPES) && client_is_timely(peer, chunk);
	parser_flow(parser, chunk->from_client)->is_work =
		is_timely && !(chunk->from_client && type & ACKNOWLEDGING_TYPES);
	return PROTOCOL_MQTT;
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	struct mqtt *mqtt = state_of(parser);
	struct packet_reader *reader = chunk->from_client ? &mqtt->client : &mqtt->server;
	__u8 type = packet_type(reader->first);

	(void)rules;
	if (reader->stage == AT_TYPE)
		return packet_begin(parser, chunk, reader, byte);
	if (reader->stage == AT_LENGTH) {
		reader->left |= (__u32)(byte & ~LENGTH_GOES_ON) << 7 * (reader->bytes++ % 4);
		if (byte & LENGTH_GOES_ON)
			return reader->bytes < LENGTH_BYTES_MAX ? PROTOCOL_MQTT : PROTOCOL_UNKNOWN;
		if (!packet_may_have_length(reader->first, reader->left))
			return PROTOCOL_UNKNOWN;
		reader->bytes = 0;
		reader->stage = type == PUBLISH ? AT_TOPIC_LENGTH : AT_ID;
		if (is_between(type, PUBLISH, PUBCOMP))
			return PROTOCOL_MQTT;
		return packet_end(parser, chunk, reader, false);
	}

	reader->left--;
	if (reader->stage == AT_REASON)
		return packet_end(parser, chunk, reader, byte >= REASON_FAILURE);
	reader->number = reader->number << 8 | byte;
	if (++reader->bytes % 2)
		return PROTOCOL_MQTT;

	if (reader->stage == AT_TOPIC_LENGTH) {
		if (reader->number + packet_id_bytes(reader->first) > reader->left)
			return PROTOCOL_UNKNOWN;
		parser_flow(parser, chunk->from_client)->skip_bytes = reader->number;
		reader->left -= reader->number;
		reader->stage = AT_ID;
		if (packet_qos(reader->first))
			return PROTOCOL_MQTT;
	} else if (type == PUBREC && reader->left) {
		/* In version 5 a PUBREC can refuse the message, which ends the handshake. */
		reader->stage = AT_REASON;
		return PROTOCOL_MQTT;
	}
	return packet_end(parser, chunk, reader, false);
}

static __always_inline bool is_in_packet(const struct packet_reader *reader,
					 const struct flow *flow)
{
	return reader->stage | flow->skip_bytes;
}

static __always_inline bool is_guess(const struct parser *parser)
{
	return state_of(parser)->peer.was_joined && parser->signs < SIGNS_ENOUGH;
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct mqtt *mqtt = state_of(parser);
	__u32 open = ledger_open(&mqtt->requests) + ledger_open(&mqtt->publishes) +
		     (mqtt->peer.is_held ? 0 : ledger_open(&mqtt->handshakes));

	/* Two bytes that look like a ping are too little to go by. */
	if (is_guess(parser) && packet_type(mqtt->client.first) == PINGREQ)
		return false;
	client_pending(&mqtt->peer, ledger_open(&mqtt->deliveries), owed);
	owed->arriving = !open && is_in_packet(&mqtt->client, &parser->client);
	owed->requests = open + owed->arriving;
	owed->responding = is_in_packet(&mqtt->server, &parser->server);
	owed->unverified |= is_guess(parser) || ledger_open(&mqtt->handshakes) > open;
	return true;
}

/* What a client has yet to acknowledge or release could not pass a publish that is held back. */
static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct mqtt *mqtt = state_of(parser);
	__u32 open = ledger_open(&mqtt->deliveries) + ledger_open(&mqtt->handshakes);

	summary->protocol = PROTOCOL_MQTT;
	summary->is_guess = is_guess(parser);
	summary->is_established = summary->is_exact = !is_guess(parser);
	client_describe(&mqtt->peer, summary);
	summary->may_let_go = !is_guess(parser) && mqtt->peer.has_published &&
			      !is_in_packet(&mqtt->client, &parser->client) &&
			      !client_is_awaited(&mqtt->peer, open);
}

static enum meaning classify_request(source_t *source, struct parser *parser,
				     const struct chunk *chunk)
{
	struct broker_client *peer = &state_of(parser)->peer;
	__u8 first = 0;

	chunk_copy_head(source, chunk, &first, sizeof(first));
	if (packet_type(first) == PUBLISH && (packet_qos(first) || !client_is_one_way(peer)))
		return client_classify_work(peer, chunk);
	return packet_type(first) == PINGREQ ? MEANS_HEARTBEAT : MEANS_DONE;
}

/* Whatever is long enough for a PUBLISH that wants an answer is taken for one. */
static enum meaning classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes)
{
	struct broker_client *peer = &state_of(parser)->peer;

	if (bytes < PUBLISH_BYTES_MIN || client_is_one_way(peer))
		return MEANS_DONE;
	return client_classify_work(peer, chunk);
}

DEFINE_PROTOCOL(mqtt, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct mqtt), .begin = begin, .parse = parse,
		.is_refuted = match_is_distinct, .classify_request = classify_request,
		.classify_record = classify_record);
