// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memcached, in its text and binary protocols. The parts of this parser are in memcached/. */
#include "proto/memcached/binary.h"
#include "proto/memcached/text.h"

/* No client sends this many commands to log in. */
#define LOGIN_COMMANDS_MAX 16
/* A swap follows its token within this many commands. */
#define SWAP_DISTANCE_MAX 4
/* Some clients ask for a token with every read. After this many unused ones, none is a sign. */
#define UNUSED_TOKENS_MAX 4

/* beanstalkd has `delete`, `touch` and `stats` too, so those are no sign of memcached. */
static bool looks_like_command(const __u8 *head)
{
	return opens_exactly(head, "get ") || opens_exactly(head, "gets ") ||
	       opens_exactly(head, "gat ") || opens_exactly(head, "gats ") ||
	       opens_exactly(head, "set ") || opens_exactly(head, "add ") ||
	       opens_exactly(head, "cas ") || opens_exactly(head, "replace ") ||
	       opens_exactly(head, "append ") || opens_exactly(head, "prepend ") ||
	       opens_exactly(head, "incr ") || opens_exactly(head, "decr ") ||
	       opens_exactly(head, "mg ") || opens_exactly(head, "ms ") ||
	       opens_exactly(head, "md ") || opens_exactly(head, "ma ") ||
	       opens_exactly(head, "mn\r\n") || opens_exactly(head, "version\r");
}

static bool looks_like_header(const struct peek *peek)
{
	const __u8 *head = peek->head;

	return peek->bytes >= BINARY_HEADER_BYTES && head[AT_OPCODE] <= OP_GATKQ &&
	       !head[AT_KEY_LENGTH] && !head[AT_DATA_TYPE] && !big_endian(head + AT_STATUS, 2) &&
	       !head[AT_BODY_LENGTH] &&
	       big_endian(head + AT_BODY_LENGTH + 1, 3) >=
		       (__u64)head[AT_KEY_LENGTH + 1] + head[AT_EXTRAS_LENGTH];
}

static __u32 detect(const struct peek *peek)
{
	const __u8 *head = peek->head;

	if (!peek->from_client)
		return peek->client_spoke_last && opens_exactly(head, "VALUE ") ? MATCH_JOINS : 0;
	if (head[0] == MAGIC_REQUEST ? !looks_like_header(peek) : !looks_like_command(head))
		return 0;
	/* A client that wants no replies has always spoken last. */
	return MATCH_MAY_BE_REQUEST | MATCH_JOINS;
}

/* A parser that starts at a value makes up the command that it did not see. */
static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	(void)predecessor;
	if (!chunk->from_client)
		command_count(parser, 0);
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	struct memcached *cache = state_of(parser);
	bool from_client = chunk->from_client, fits;
	struct head_reader *reader = from_client ? &cache->client : &cache->server;

	(void)rules;
	if (!head_is_under_way(reader) && (from_client || !cache->reply_goes_on))
		parser_flow(parser, from_client)->is_work = false;
	if (!cache->has_dialect) {
		cache->is_binary = byte == MAGIC_REQUEST;
		cache->has_dialect = true;
	}
	fits = cache->is_binary ? binary_read_byte(parser, reader, from_client, byte) :
				  text_read_byte(parser, reader, from_client, byte);
	return fits ? PROTOCOL_MEMCACHED : PROTOCOL_UNKNOWN;
}

static __always_inline bool may_swap(const struct memcached *cache)
{
	return cache->last_token > cache->last_swap && cache->unused_tokens <= UNUSED_TOKENS_MAX &&
	       cache->asked - cache->last_token <= SWAP_DISTANCE_MAX;
}

static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct memcached *cache = state_of(parser);
	__s64 open = (__s64)(cache->last_work - cache->answered);
	bool is_uncounted = head_is_under_way(&cache->client);

	owed->arriving = is_uncounted || parser->client.skip_bytes;
	owed->requests = open > 0 ? open + is_uncounted : owed->arriving;
	owed->responding =
		parser->server.is_work && (cache->reply_goes_on || parser->server.skip_bytes);
	owed->presumed = may_swap(cache);
	return true;
}

static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct memcached *cache = state_of(parser);
	bool is_served = (cache->has_requested && cache->answered >= cache->first_request) ||
			 cache->answered >= LOGIN_COMMANDS_MAX;

	summary->protocol = PROTOCOL_MEMCACHED;
	/* Other protocols have a `get`. A whole line with `noreply` is as good as a reply. */
	summary->is_guess = !cache->answered && !cache->has_been_quiet;
	summary->is_established = summary->is_exact = !summary->is_guess;
	summary->is_session = true;
	summary->may_let_go = !summary->is_guess && is_served && !may_swap(cache) &&
			      !head_is_under_way(&cache->client) && !parser->client.skip_bytes;
}

/* A no-op passes like a goodbye, because it may end a batch of quiet commands that have run. */
static enum meaning classify(source_t *source, const struct chunk *chunk, struct delivery_tag *tag)
{
	__u8 head[sizeof("version\r\n") - 1] = {};

	(void)tag;
	if (!chunk->from_client || !chunk_copy_head(source, chunk, head, sizeof(head)))
		return MEANS_OTHER;
	if (head[0] == MAGIC_REQUEST && chunk->bytes == BINARY_HEADER_BYTES) {
		if (head[AT_OPCODE] == OP_QUIT || head[AT_OPCODE] == OP_QUITQ ||
		    head[AT_OPCODE] == OP_NOOP)
			return MEANS_DONE;
		return head[AT_OPCODE] == OP_VERSION ? MEANS_HEARTBEAT : MEANS_OTHER;
	}
	if (BEGINS(head, "quit\r\n\0") || BEGINS(head, "mn\r\n\0"))
		return MEANS_DONE;
	return chunk->bytes == sizeof(head) && BEGINS(head, "version\r\n") ? MEANS_HEARTBEAT :
									     MEANS_OTHER;
}

/* A goodbye and a no-op are the only commands that are too short to have a key. */
static enum meaning classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes)
{
	__u32 keyless_bytes =
		state_of(parser)->is_binary ? BINARY_HEADER_BYTES : sizeof("quit\r\n") - 1;

	(void)chunk;
	return bytes <= keyless_bytes ? MEANS_DONE : MEANS_OTHER;
}

DEFINE_PROTOCOL(memcached, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct memcached), .begin = begin, .parse = parse,
		.is_refuted = match_is_distinct, .classify = classify,
		.classify_record = classify_record);
