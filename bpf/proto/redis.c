// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Redis, in RESP2 and RESP3. The parts of this parser are in redis/. */
#include "proto/redis/classify.h"
#include "proto/redis/fast_path.h"
#include "proto/redis/recall.h"

#define COUNT_DIGITS_MAX 7
#define QUIT_BYTES (sizeof("*1\r\n$4\r\nQUIT\r\n") - 1)
/* No client sends this many commands to log in. */
#define LOGIN_COMMANDS_MAX 16
/*
 * Nothing shows a WATCH from before the parser started. A client reads a few keys after it at most,
 * and then sends MULTI.
 */
#define WATCHED_READS_MAX 4

/* Returns what follows a first line that is a type and a number, or NULL if there is none. */
static __always_inline const __u8 *after_header(const __u8 *head)
{
	for (int i = 1; i <= COUNT_DIGITS_MAX && is_between(head[i], '0', '9'); i++)
		if (head[i + 1] == '\r')
			return head[i + 2] == '\n' ? head + i + 3 : NULL;
	return NULL;
}

static __u32 command_detect(const struct peek *peek)
{
	const __u8 *name = peek->head[0] == TYPE_ARRAY ? after_header(peek->head) : NULL;

	return name && *name == TYPE_BULK ? MATCH_MAY_BE_REQUEST | MATCH_DISTINCT | MATCH_JOINS : 0;
}

/* "+OK" and errors are left out, because other protocols have them too. */
static bool looks_like_reply(const __u8 *head)
{
	if (head[0] == TYPE_STATUS)
		return opens_exactly(head, "+QUEUED\r") || opens_exactly(head, "+PONG\r\n");
	if (head[0] != TYPE_ARRAY && head[0] != TYPE_BULK && head[0] != TYPE_INTEGER &&
	    head[0] != TYPE_MAP)
		return false;
	return opens_exactly(head + 1, "-1\r\n") || after_header(head);
}

static bool looks_like_push(const __u8 *head)
{
	if (head[0] == TYPE_STATUS)
		return is_between(head[1], '1', '9') && head[1 + MONITOR_POINT_AT] == '.';
	return (head[0] == TYPE_ARRAY || head[0] == TYPE_PUSH) && head[4] == TYPE_BULK &&
	       (opens_exactly(head + 8, "message\r") || opens_exactly(head + 8, "pmessage") ||
		opens_exactly(head + 8, "smessage"));
}

static __u32 detect(const struct peek *peek)
{
	if (peek->from_client)
		return command_detect(peek);
	if (!BEGINS(peek->tail + PEEK_TAIL_BYTES - CRLF_BYTES, "\r\n"))
		return 0;
	if (looks_like_push(peek->head))
		return MATCH_JOINS;
	return peek->client_spoke_last && looks_like_reply(peek->head) ? MATCH_JOINS : 0;
}

static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	struct redis *redis = state_of(parser);

	(void)predecessor;
	redis->from_first_byte = chunk->from_client && !chunk->received_bytes;
	/* If we may have come in halfway through a value, its lines would pass for commands. */
	redis->takes_inline = parser->heard_first_byte && !parser->lost_framing;
}

static bool is_refuted(struct parser *parser, const struct chunk *chunk, __u32 match)
{
	(void)parser;
	(void)chunk;
	return match & MATCH_DISTINCT && (match & MATCH_PROTOCOL) != PROTOCOL_REDIS;
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	bool fits = chunk->from_client ? command_read_byte(parser, byte) :
					 reply_read_byte(parser, byte);

	(void)rules;
	return fits ? PROTOCOL_REDIS : PROTOCOL_UNKNOWN;
}

static __always_inline bool is_subscriber(const struct redis *redis)
{
	return redis->server.is_subscribed || redis->client.is_monitor || redis->client.is_replica;
}

static __always_inline bool is_in_transaction(const struct redis *redis)
{
	return multi_is_open(redis) || watch_is_open(redis) ||
	       (redis->server.is_queuing && !redis->client.has_ended_transaction);
}

static __always_inline bool may_hide_transaction(const struct redis *redis)
{
	return !redis->from_first_byte && !redis->client.has_ended_transaction &&
	       !redis->client.last_fetch && !is_subscriber(redis) && !is_in_transaction(redis) &&
	       redis->server.answered <= WATCHED_READS_MAX;
}

static __always_inline bool has_been_served(const struct redis *redis)
{
	return (redis->client.has_requested &&
		redis->server.answered >= redis->client.first_request) ||
	       redis->server.answered >= LOGIN_COMMANDS_MAX;
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct redis *redis = state_of(parser);
	__s64 open = (__s64)(redis->client.last_work - redis->server.answered);
	bool is_uncounted = reader_is_in_message(&redis->client.reader);

	if (redis->client.is_replica)
		return true;
	owed->arriving = is_uncounted || parser->client.skip_bytes;
	owed->requests = open > 0 ? open + is_uncounted : owed->arriving;
	owed->responding = parser->server.is_work &&
			   (redis->server.reader.values || parser->server.skip_bytes);
	owed->in_transaction = is_in_transaction(redis);
	owed->is_parked = owes_fetch(redis) && !owed->requests && !owed->responding;
	owed->unverified = may_hide_transaction(redis);
	return true;
}

/*
 * A parked client is not let go: Redis forgets an element as it replies, so one that it wrote to a
 * closed connection would be lost. Nor is a replica, which Redis waits for as it shuts down.
 */
static __always_inline bool may_let_go(const struct parser *parser)
{
	const struct redis *redis = state_of(parser);

	return !reader_is_in_message(&redis->client.reader) && !parser->client.skip_bytes &&
	       !is_in_transaction(redis) && !may_hide_transaction(redis) && !owes_fetch(redis) &&
	       !redis->client.is_replica && !redis->client.skips_reply &&
	       (has_been_served(redis) || redis->server.is_subscribed);
}

static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct redis *redis = state_of(parser);

	summary->protocol = PROTOCOL_REDIS;
	summary->is_guess = !redis->from_first_byte && !redis->client.has_spoken &&
			    !redis->server.is_subscribed && !redis->server.is_queuing;
	summary->is_established = summary->is_exact = !summary->is_guess;
	summary->is_session = true;
	summary->may_let_go = may_let_go(parser);
	summary->is_subscriber = is_subscriber(redis);
}

/* PING has the size of QUIT. A subscriber's may be longer, and it sends little else. */
static enum meaning classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes)
{
	(void)chunk;
	return bytes == QUIT_BYTES || is_subscriber(state_of(parser)) ? MEANS_DONE : MEANS_OTHER;
}

DEFINE_PROTOCOL(redis, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct redis), .begin = begin, .parse = parse,
		.read = chunk_read, .is_refuted = is_refuted, .classify = classify,
		.recall = recall, .classify_record = classify_record);
