// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the protocols make of the last bytes that a thread sent. */
#include "conn/dispatch.h"
#include "parser_unit.h"

#define assert_recalls(literal, expected) \
	assert_int_equal(recalled(literal, sizeof(literal) - 1) & 0xff, expected)

static __u32 recalled(const void *bytes, size_t count)
{
	struct last_sent sent = { .bytes = count };

	/* What lies past the end is left from an earlier message. */
	memset(sent.at, '*', sizeof(sent.at));
	memcpy(sent.at, bytes, count);
	return protocol_recall(&sent);
}

TEST(postgres_ends_with_its_status_or_with_a_notification)
{
	assert_recalls("C\0\0\0\x08"
		       "END\0Z\0\0\0\5I",
		       RECALL_IDLE);
	assert_recalls("Z\0\0\0\5IZ\0\0\0\5T", RECALL_TRANSACTION);
	assert_recalls("Z\0\0\0\5E", RECALL_TRANSACTION);
	assert_recalls("A\0\0\0\x0e\0\0\1\2news\0\0", RECALL_IDLE);
	assert_recalls("Z\0\0\0\5IG\0\0\0\7\0\0\0", RECALL_NOTHING);
	assert_recalls("\0\0\0\5I", RECALL_NOTHING);
}

TEST(mysql_ends_with_a_packet_that_has_the_status_unless_it_is_an_error)
{
	assert_recalls("\7\0\0\1\0\1\0\2\0\0\0", RECALL_IDLE);
	assert_recalls("\x09\0\0\1\0\xfc\2\2\0\1\0\0\0", RECALL_TRANSACTION);
	assert_recalls("\x0c\0\0\1\0\1\0\3\0\0\0\4Rows", RECALL_TRANSACTION);
	assert_recalls("\2\0\0\4\1"
		       "1\5\0\0\5\xfe\0\0\x21\0",
		       RECALL_TRANSACTION);
	assert_recalls("\7\0\0\5\xfe\0\0\x22\0\0\0", RECALL_IDLE);
	assert_recalls("\x0b\0\0\1\xff\x26\4#23000no", RECALL_DATABASE);
	assert_recalls("\7\0\0\1\0\0\0\x0a\0\0\0", RECALL_DATABASE);
	assert_recalls("\x0c\0\0\1\0\1\0\0\0\0\0\0\0\0\0\0", RECALL_DATABASE);
	assert_recalls("\7\0\0\0\3COMMIT", RECALL_NOTHING);
}

/* A record's header, and the counter that TLS 1.2 may put after it, look like lengths and flags. */
TEST(records_of_tls_prove_nothing)
{
	uint64_t seed = 16;

	for (int round = 0; round < 20000; round++) {
		size_t length = 19 + round % 400;
		__u8 record[LAST_SENT_BYTES] = { 23, 3, 3, length >> 8, length };

		for (size_t i = round / 400 % 2 ? 5 : 12; i < 5 + length; i++)
			record[i] = random_below(&seed, 256);
		assert_int_equal(recalled(record, 5 + length), RECALL_NOTHING);
	}
}

TEST(a_worker_waits_only_if_its_last_command_blocks)
{
	assert_recalls("*3\r\n$5\r\nBLPOP\r\n$1\r\nq\r\n$1\r\n0\r\n", RECALL_FETCH);
	assert_recalls("*1\r\n$4\r\nPING\r\n*3\r\n$5\r\nbrpop\r\n$3\r\nq*1\r\n$1\r\n2\r\n",
		       RECALL_FETCH);
	assert_recalls("*3\r\n$5\r\nBLPOP\r\n$1\r\nq\r\n$1\r\n0\r\n*1\r\n$4\r\nSAVE\r\n",
		       RECALL_NOTHING);
	assert_recalls("*2\r\n$3\r\nGET\r\n$5\r\nBLPOP\r\n", RECALL_NOTHING);
	assert_recalls("*3\r\n$5\r\nBLPOP\r\n$9\r\nque", RECALL_NOTHING);
}

TEST(only_a_whole_short_reply_gives_redis_away)
{
	assert_recalls("+OK\r\n", RECALL_DATABASE);
	assert_recalls(":1\r\n", RECALL_DATABASE);
	assert_recalls("\r\n\r\n+OK\r\n", RECALL_NOTHING);
}

TEST(ciphertext_is_recalled_as_nothing)
{
	uint64_t seed = 15;

	for (int round = 0; round < 5000; round++) {
		size_t count = 1 + random_below(&seed, LAST_SENT_BYTES);
		__u8 bytes[LAST_SENT_BYTES];

		for (size_t i = 0; i < count; i++)
			bytes[i] = random_below(&seed, 256);
		assert_int_equal(recalled(bytes, count), RECALL_NOTHING);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(postgres_ends_with_its_status_or_with_a_notification),
		cmocka_unit_test(
			mysql_ends_with_a_packet_that_has_the_status_unless_it_is_an_error),
		cmocka_unit_test(records_of_tls_prove_nothing),
		cmocka_unit_test(a_worker_waits_only_if_its_last_command_blocks),
		cmocka_unit_test(only_a_whole_short_reply_gives_redis_away),
		cmocka_unit_test(ciphertext_is_recalled_as_nothing),
	};

	return cmocka_run_group_tests_name("recall", tests, NULL, NULL);
}
