/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a well-formed MQTT packet begins with, and which chunks the parser may start at. */
#pragma once

#include "conn/peek.h"
#include "lib/word.h"

enum packet_type {
	CONNECT = 1,
	CONNACK,
	PUBLISH,
	PUBACK,
	PUBREC,
	PUBREL,
	PUBCOMP,
	SUBSCRIBE,
	SUBACK,
	UNSUBSCRIBE,
	UNSUBACK,
	PINGREQ,
	PINGRESP,
	DISCONNECT,
	AUTH,
};

#define TYPE(type) (1U << (type))
#define ACKNOWLEDGING_TYPES (TYPE(PUBACK) | TYPE(PUBREC) | TYPE(PUBCOMP))
#define IDLE_TYPES (TYPE(PINGREQ) | TYPE(PINGRESP) | TYPE(DISCONNECT))
#define CLIENT_ONLY_TYPES (TYPE(CONNECT) | TYPE(SUBSCRIBE) | TYPE(UNSUBSCRIBE) | TYPE(PINGREQ))
#define SERVER_ONLY_TYPES (TYPE(CONNACK) | TYPE(SUBACK) | TYPE(UNSUBACK) | TYPE(PINGRESP))
/* Their flags are fixed at 2. Those of the others, but for PUBLISH, are 0. */
#define FLAGGED_TYPES (TYPE(PUBREL) | TYPE(SUBSCRIBE) | TYPE(UNSUBSCRIBE))

#define FLAG_DUPLICATE 8
#define LENGTH_GOES_ON 0x80
#define LENGTH_BYTES_MAX 4
/* A fixed header, a topic of one letter and a packet id. */
#define PUBLISH_BYTES_MIN 7
/* detect() checks this much of a topic. */
#define TOPIC_BYTES_CHECKED 8

static __always_inline __u8 packet_type(__u8 first)
{
	return first >> 4;
}

static __always_inline __u8 packet_qos(__u8 first)
{
	return first >> 1 & 3;
}

static __always_inline __u32 packet_id_bytes(__u8 publish)
{
	return packet_qos(publish) ? 2 : 0;
}

static __always_inline bool packet_may_begin_with(__u8 first, bool from_client)
{
	__u32 type = TYPE(packet_type(first));

	if (type == TYPE(PUBLISH))
		return packet_qos(first) < 3;
	if (type & (TYPE(0) | (from_client ? SERVER_ONLY_TYPES : CLIENT_ONLY_TYPES)))
		return false;
	return (first & 0xf) == (type & FLAGGED_TYPES ? 2 : 0);
}

static __always_inline bool packet_may_have_length(__u8 first, __u32 bytes)
{
	if (is_between(packet_type(first), PINGREQ, PINGRESP))
		return !bytes;
	return bytes >= 2 || packet_type(first) >= DISCONNECT;
}

/* `body` begins with the topic, which must be short and look like text. */
static __always_inline bool publish_is_plausible(__u8 first, const __u8 *body, __u32 bytes)
{
	__u64 topic_bytes = body[1], is_binary = 0;

	/* Each term is a sign bit, since a branch for each byte would cost the verifier dearly. */
	for (__u64 i = 0; i < TOPIC_BYTES_CHECKED; i++) {
		__u64 is_control = (__u64)body[2 + i] - ' ';

		barrier_var(is_control);
		is_binary |= is_control & (i - topic_bytes);
	}
	return !body[0] && topic_bytes && !(is_binary >> 63) &&
	       2 + topic_bytes + packet_id_bytes(first) <= bytes;
}

/* The first packet must end within the chunk, so that a false match skips nothing beyond it. */
static __u32 detect(const struct peek *peek)
{
	const __u8 *length = peek->head + 1;
	__u64 is_long = length[0] / LENGTH_GOES_ON;
	__u32 bytes = (length[0] & ~LENGTH_GOES_ON) | is_long * length[1] << 7;
	const __u8 *body = length + 1 + is_long;
	__u8 first = peek->head[0];

	if (peek->is_first)
		return peek->from_client && first == CONNECT << 4 &&
				       (BEGINS(body, "\0\4MQTT") || BEGINS(body, "\0\6MQIsdp")) ?
			       MATCH_JOINS | MATCH_DISTINCT :
			       0;
	if (first == PINGREQ << 4)
		return peek->from_client && peek->bytes == 2 && !length[0] ? MATCH_JOINS : 0;
	if (packet_type(first) != PUBLISH || packet_qos(first) == 3 ||
	    (is_long && !is_between(length[1], 1, LENGTH_GOES_ON - 1)) ||
	    2 + is_long + bytes > peek->bytes)
		return 0;
	return publish_is_plausible(first, body, bytes) ? MATCH_JOINS : 0;
}
