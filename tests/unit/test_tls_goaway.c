// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tls_library_unit.h"

#include "hpack_unit.h"

#define ENDS_ALL (FLAG_END_HEADERS | FLAG_END_STREAM)
#define GOING_AWAY "\0\0\x08\x07\0\0\0\0\0\x7f\xff\xff\xff\0\0\0\0"
#define DATE "Fri, 25 Dec 2026 12:00:01 GMT"
#define DATED "\x88\x61\x1d" DATE

static struct bytes said, wire;

static void frame_add(struct bytes *bytes, enum frame_type type, __u8 flags, __u32 stream,
		      const void *payload, __u32 length)
{
	__u8 header[] = { length >> 16, length >> 8,  length,	   type,  flags,
			  stream >> 24, stream >> 16, stream >> 8, stream };

	bytes_add(bytes, header, sizeof(header));
	bytes_add(bytes, payload, length);
}

#define FRAME(type, flags, stream, literal) \
	frame_add(&said, FRAME_##type, flags, stream, literal, sizeof(literal) - 1)

static void stream_open(struct conversation *c, __u32 stream)
{
	static struct bytes request;

	request.count = 0;
	frame_add(&request, FRAME_HEADERS, ENDS_ALL, stream, "\x82\x87\x84", 3);
	conversation_pass(c, true, request.at, request.count);
}

/* Sends what has been said. True if the client gets something else. */
static bool is_edited(struct conversation *c)
{
	size_t bytes = said.count;

	said.count = wire.count = 0;
	write_send(c, &openssl_1_3, said.at, bytes, RECORD_BYTES_MAX, &wire);
	return memcmp(said.at, wire.at, bytes);
}

#define assert_delivers(c, literal)                                         \
	do {                                                                \
		assert_true(is_edited(c));                                  \
		assert_int_equal(wire.count, sizeof(literal) - 1);          \
		assert_memory_equal(wire.at, literal, sizeof(literal) - 1); \
	} while (0)

static struct conversation asked(void)
{
	struct conversation c = { .announces = true, .depth = 1 };

	HEAR(&c, HTTP2_PREFACE);
	FRAME(SETTINGS, 0, 0, "");
	assert_false(is_edited(&c));
	stream_open(&c, 1);
	stream_open(&c, 3);
	return c;
}

TEST(a_date_that_enters_the_table_is_emptied_and_the_client_is_told_once)
{
	struct conversation c = asked();

	FRAME(HEADERS, ENDS_ALL, 1, DATED "\xbe");
	assert_delivers(&c, "\0\0\x14\x07\0\0\0\0\0\x7f\xff\xff\xff\0\0\0\0            "
			    "\0\0\x04\x01\x05\0\0\0\x01\x88\x61\0\xbe");
	assert_true(c.parser.has_said_goodbye && c.parser.close.sent);
	assert_int_equal(c.parser.close.unannounced, UNANNOUNCED_NOT);
	FRAME(HEADERS, ENDS_ALL, 3, DATED);
	assert_false(is_edited(&c));
}

TEST(a_field_that_enters_no_table_goes_altogether_and_its_name_may_be_in_huffmans_code)
{
	struct conversation c = asked();

	FRAME(HEADERS, ENDS_ALL, 1, "\x88\0\x85\x41\x6c\xee\x5b\x3f\x09gunicorn1");
	assert_delivers(&c, GOING_AWAY "\0\0\x01\x01\x05\0\0\0\x01\x88");
	c = asked();
	FRAME(HEADERS, ENDS_ALL, 1,
	      "\x88\x10\x83\x90\x69\x2f\x8b"
	      "eleven byte");
	assert_delivers(&c, GOING_AWAY "\0\0\x01\x01\x05\0\0\0\x01\x88");
}

TEST(with_no_room_the_reason_is_kept_and_the_next_response_is_tried)
{
	struct conversation c = asked();

	FRAME(HEADERS, FLAG_END_HEADERS, 1, "\x88\x76\x10sixteen bytes ..\x62\x1d" DATE);
	FRAME(DATA, FLAG_END_STREAM, 1, "\0\0\x20\x01\x05\0\0\0\x01" DATED);
	assert_false(is_edited(&c));
	assert_false(c.parser.has_said_goodbye || c.parser.close.sent);
	assert_int_equal(c.parser.close.unannounced, UNANNOUNCED_NO_ROOM);
	FRAME(HEADERS, ENDS_ALL, 3, DATED);
	assert_true(is_edited(&c));
}

TEST(only_a_ping_that_nobody_waits_for_makes_way)
{
	for (__u8 flags = 0; flags <= FLAG_ACK; flags++) {
		struct conversation c = asked();

		FRAME(PING, flags, 0, "\0\0\0\0\0\0\0\0");
		FRAME(PING, flags, 0, "\0\0\0\0\0\0\0\x05");
		FRAME(PING, flags, 0, "\1\6\1\x08\0\3\3\x09");
		assert_false(is_edited(&c));
		FRAME(PING, flags, 0, "\2\4\x10\x10\x09\x0e\7\7");
		assert_delivers(&c, GOING_AWAY);
	}
}

TEST(none_is_sent_with_or_after_the_servers_own)
{
	struct conversation c = asked();

	FRAME(HEADERS, ENDS_ALL, 1, DATED);
	FRAME(GOAWAY, 0, 0, "\0\0\0\3\0\0\0\0");
	assert_false(is_edited(&c));
	FRAME(HEADERS, ENDS_ALL, 3, DATED);
	assert_false(is_edited(&c));
}

/* It may have had a GOAWAY before the attach, unless it still opens streams. */
TEST(a_connection_met_half_way_is_told_only_at_its_second_stream)
{
	struct conversation c = { .announces = true,
				  .depth = 1,
				  .heard_bytes = 999,
				  .read_bytes = 999,
				  .said_bytes = 999 };

	stream_open(&c, 41);
	FRAME(HEADERS, ENDS_ALL, 41, DATED);
	assert_false(is_edited(&c));
	stream_open(&c, 43);
	FRAME(HEADERS, ENDS_ALL, 43, DATED);
	assert_true(is_edited(&c));
}

TEST(a_fault_leaves_the_frames_as_they_were_and_the_client_to_be_told)
{
	struct conversation c = asked();

	faults = (struct faults){ .stops_at = { 0, 12, 12 } };
	FRAME(HEADERS, ENDS_ALL, 1, DATED);
	assert_false(is_edited(&c));
	assert_int_equal(c.parser.close.unannounced, UNANNOUNCED_FAULT);
	FRAME(HEADERS, ENDS_ALL, 3, DATED);
	assert_true(is_edited(&c));
}

#define STREAMS 12
#define HEADERS_MAX 5

struct response {
	size_t header_count;
	struct header headers[HEADERS_MAX];
	size_t body_bytes;
	char body[300];
};

static void header_invent(struct header *header, uint64_t *seed)
{
	static const char *const names[] = { "date", "server", "etag", "content-type", "dates" };
	size_t bytes = (size_t[]){ 3, 16, 17, 29, 126, 127, 300 }[random_below(seed, 7)];

	*header = (struct header){};
	strcpy(header->name, names[random_below(seed, 5)]);
	memset(header->value, 'a' + (int)random_below(seed, 2), bytes);
}

/* The block is padded, given a priority and split at random. */
static void block_add(__u32 stream, const struct bytes *block, uint64_t *seed)
{
	size_t first = random_below(seed, 3) ? block->count : random_below(seed, block->count);
	__u8 flags = random_below(seed, 256) & (FLAG_PADDED | FLAG_PRIORITY);
	__u8 padding = random_below(seed, 40);
	static struct bytes payload;

	payload.count = 0;
	bytes_add(&payload, &padding, flags & FLAG_PADDED ? 1 : 0);
	bytes_add(&payload, "\0\0\0\0\x61", flags & FLAG_PRIORITY ? 5 : 0);
	bytes_add(&payload, block->at, first);
	bytes_add(&payload, (char[40]){}, flags & FLAG_PADDED ? padding : 0);
	frame_add(&said, FRAME_HEADERS, flags | (first == block->count ? FLAG_END_HEADERS : 0),
		  stream, payload.at, payload.count);
	if (first < block->count)
		frame_add(&said, FRAME_CONTINUATION, FLAG_END_HEADERS, stream, block->at + first,
			  block->count - first);
}

/* Its body is full of what looks like frames with room. */
static void response_invent(struct response *response, __u32 stream, struct table *table,
			    uint64_t *seed)
{
	static const char bait[] = "\0\0\x20\x01\x05\0\0\0\x01" DATED;
	static struct bytes block;

	block.count = 0;
	if (!random_below(seed, 4)) {
		table->bytes_max = random_below(seed, random_below(seed, 2) ? 300 : 4096);
		table_evict(table);
		integer_add(&block, 0x20, 5, table->bytes_max);
	}
	response->header_count = 1 + random_below(seed, HEADERS_MAX);
	for (size_t i = 0; i < response->header_count; i++) {
		header_invent(&response->headers[i], seed);
		header_encode(&block, table, &response->headers[i], seed);
	}
	block_add(stream, &block, seed);
	response->body_bytes = random_below(seed, sizeof(response->body));
	for (size_t i = 0; i < response->body_bytes; i++)
		response->body[i] = bait[i % (sizeof(bait) - 1)];
	frame_add(&said, FRAME_DATA, FLAG_END_STREAM, stream, response->body, response->body_bytes);
}

static bool is_spare(const struct header *header)
{
	return !strcmp(header->name, "date") || !strcmp(header->name, "server");
}

/* Every header arrives in its place, except that a spare one may be empty or missing. */
static void block_check(const struct bytes *block, struct table *table,
			const struct response *response)
{
	const struct header *sent = response->headers, *last = sent + response->header_count;
	const __u8 *at = (const __u8 *)block->at, *end = at + block->count;
	struct header got;
	int missing = 0;

	while (at < end) {
		if (!header_decode(&at, table, &got))
			continue;
		assert_true(sent < last);
		if (strcmp(got.name, sent->name) ||
		    (*got.value && strcmp(got.value, sent->value))) {
			assert_true(is_spare(sent++) && sent < last);
			missing++;
		}
		assert_string_equal(got.name, sent->name);
		assert_string_equal(got.value, !*got.value && is_spare(sent) ? "" : sent->value);
		sent++;
	}
	assert_ptr_equal(at, end);
	assert_true(sent == last || (!missing++ && is_spare(sent) && sent + 1 == last));
	assert_true(missing <= 1);
}

/* Reads the wire as a client would, and returns how many GOAWAYs it has. */
static int client_read(const struct response *responses)
{
	const __u8 *at = (const __u8 *)wire.at, *end = at + wire.count;
	static struct table table;
	static struct bytes block;
	int goaways = 0, bodies = 0;
	bool is_in_block = false;

	table = (struct table){ .bytes_max = 4096 };
	while (at < end) {
		size_t length = at[0] << 16 | at[1] << 8 | at[2], skipped = 0, padding = 0;
		const struct response *response = &responses[at[8] / 2];
		__u8 type = at[3], flags = at[4];

		assert_int_equal(type == FRAME_CONTINUATION, is_in_block);
		if (type == FRAME_GOAWAY) {
			assert_true(length >= 8);
			assert_memory_equal(at + 3, GOING_AWAY + 3, 14);
			goaways++;
		} else if (type == FRAME_DATA) {
			assert_int_equal(length, response->body_bytes);
			assert_memory_equal(at + 9, response->body, length);
			bodies++;
		} else {
			padding = flags & FLAG_PADDED ? at[9] : 0;
			skipped = (flags & FLAG_PADDED ? 1 : 0) + (flags & FLAG_PRIORITY ? 5 : 0);
			block.count = is_in_block ? block.count : 0;
			bytes_add(&block, at + 9 + skipped, length - skipped - padding);
			is_in_block = !(flags & FLAG_END_HEADERS);
			if (!is_in_block)
				block_check(&block, &table, response);
		}
		at += 9 + length;
	}
	assert_ptr_equal(at, end);
	assert_int_equal(bodies, STREAMS);
	return goaways;
}

TEST(a_client_decodes_every_response_however_they_are_encoded_and_cut_into_records)
{
	static struct response responses[STREAMS];
	static struct table table;
	uint64_t seed = 1;
	int told = 0;

	for (int round = 0; round < 3000; round++) {
		const struct layout *layout =
			editable[round % (sizeof(editable) / sizeof(*editable))];
		struct conversation c = asked();
		size_t drain_at;

		table = (struct table){ .bytes_max = 4096 };
		for (__u32 i = 0; i < STREAMS; i++) {
			if (i >= 2)
				stream_open(&c, 2 * i + 1);
			response_invent(&responses[i], 2 * i + 1, &table, &seed);
		}
		drain_at = random_below(&seed, said.count / 2);
		wire.count = 0;
		for (size_t at = 0, bytes; at < said.count; at += bytes) {
			bytes = 1 + random_below(&seed, random_below(&seed, 2) ? 100 : 2000);
			bytes = bytes < said.count - at ? bytes : said.count - at;
			c.announces = at >= drain_at;
			write_send(&c, layout, said.at + at, bytes, 1 + random_below(&seed, 1500),
				   &wire);
		}
		said.count = 0;
		assert_int_equal(client_read(responses), c.parser.has_said_goodbye);
		told += c.parser.has_said_goodbye;
	}
	assert_in_range(told, 2000, 2999);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_date_that_enters_the_table_is_emptied_and_the_client_is_told_once),
		cmocka_unit_test(
			a_field_that_enters_no_table_goes_altogether_and_its_name_may_be_in_huffmans_code),
		cmocka_unit_test(with_no_room_the_reason_is_kept_and_the_next_response_is_tried),
		cmocka_unit_test(only_a_ping_that_nobody_waits_for_makes_way),
		cmocka_unit_test(none_is_sent_with_or_after_the_servers_own),
		cmocka_unit_test(a_connection_met_half_way_is_told_only_at_its_second_stream),
		cmocka_unit_test(a_fault_leaves_the_frames_as_they_were_and_the_client_to_be_told),
		cmocka_unit_test(
			a_client_decodes_every_response_however_they_are_encoded_and_cut_into_records),
	};

	return cmocka_run_group_tests_name("tls_goaway", tests, NULL, NULL);
}
