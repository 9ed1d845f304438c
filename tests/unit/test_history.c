// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* HTTP/2 is told from HTTP/1 by sizes and counts. The counts are those of real servers and clients.
 */
#include "conn/records.h"
#include "parser_unit.h"
#include "scan/history.h"

static bool is_suspected(struct tcp_counts counts, __u8 bursts)
{
	return history_suggests_http2(past_guess(&counts), bursts, true);
}

TEST(counts_of_idle_http1_connections_raise_no_suspicion)
{
	static const struct tcp_counts idle[] = {
		{ 649, 3, 4, 1 }, /* nginx, after one request */
		{ 753, 5, 6, 4 }, /* nginx, after three slow ones */
		{ 753, 5, 5, 2 }, /* Node, after three, of which one was slow */
		{ 1621, 22, 21, 3 }, /* Go, after twenty */
		{ 1637, 22, 42, 1 }, /* uvicorn, which writes heads and bodies apart */
		{ 900000, 90, 4, 40 }, /* an upload */
	};

	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		assert_false(is_suspected(idle[i], BURST_TLS));
	assert_false(is_suspected(idle[4], BURST_TLS | BURST_SHORT_REPLY));
}

TEST(slow_streams_and_a_quick_one_are_suspected_only_of_a_target_that_has_sent_tls)
{
	static const struct tcp_counts busy[] = {
		{ 1098, 6, 5, 4 }, /* nginx */
		{ 1098, 6, 6, 4 }, /* Node */
		{ 1067, 12, 4, 3 }, /* Go, and curl */
	};

	for (size_t i = 0; i < ARRAY_SIZE(busy); i++) {
		assert_true(is_suspected(busy[i], BURST_TLS));
		assert_false(is_suspected(busy[i], 0));
	}
	/* nghttp sends all of its requests at once, so only the reply gives it away. */
	assert_false(is_suspected((struct tcp_counts){ 1008, 4, 5, 1 }, BURST_TLS));
	assert_true(is_suspected((struct tcp_counts){ 1008, 4, 5, 1 }, BURST_SHORT_REPLY));
}

#define BURST(text, size) burst_guess(&(struct peek){ .head = text, .bytes = (size) })

TEST(a_burst_is_known_by_its_first_bytes_and_its_size)
{
	assert_int_equal(BURST("\0\0\x19\1\4\0\0\0\3", 45), BURST_HTTP2);
	assert_int_equal(BURST("\x17\3\3\0\x3e", 67), BURST_TLS | BURST_SHORT_REPLY);
	assert_int_equal(BURST("\x17\3\3\0\x1a", 900), BURST_TLS | BURST_SHORT_REPLY);
	assert_int_equal(BURST("\x17\3\3\0\x8b", 144), BURST_TLS);
	assert_int_equal(BURST("\x17\3\3\0\x13", 24), BURST_TLS);
	assert_int_equal(BURST("HTTP/1.1 200 OK", 80), 0);
	assert_int_equal(BURST("\7\0\0\1\0\0\0\2\0", 11), 0);
}

static struct multiplex after_record(__u32 bytes, bool client_spoke_last)
{
	const __u8 head[] = { TLS_DATA, 3, 3, 0, bytes - TLS_RECORD_HEADER_BYTES };
	struct chunk chunk = { .now_ns = 7,
			       .bytes = bytes,
			       .client_spoke_last = client_spoke_last };
	struct multiplex multiplex = {};

	records_note(&(source_t){ .bytes = head }, &multiplex, &chunk);
	return multiplex;
}

TEST(a_turn_that_begins_with_a_control_frame_is_http2_and_no_request)
{
	assert_true(after_record(22 + 9, false).has_sent_control);
	assert_true(after_record(29 + 17, false).has_sent_control);
	assert_int_equal(after_record(22 + 13, false).asked_ns, 0);
	assert_false(after_record(22 + 13, true).has_sent_control);
	assert_false(after_record(22 + 30, false).has_sent_control);
	assert_int_equal(after_record(22 + 30, false).asked_ns, 7);
}

static bool may_have_older(const struct conversation *c)
{
	struct pending pending;

	assert_true(conversation_pending(c, &pending));
	return pending.may_have_older;
}

#define REQUEST(stream) "\0\0\1\1\5\0\0\0" stream "\x82"
#define REPLY(stream) "\0\0\1\1\5\0\0\0" stream "\x88"

TEST(older_streams_may_be_open_until_each_has_been_seen_to_end)
{
	struct conversation c = { .heard_bytes = 999, .read_bytes = 999 };

	conversation_miss(&c, false, 99);
	HEAR(&c, REQUEST("\5"));
	SAY(&c, REPLY("\5"));
	assert_true(may_have_older(&c));
	SAY(&c, REPLY("\3"));
	assert_true(may_have_older(&c));
	SAY(&c, REPLY("\1"));
	assert_false(may_have_older(&c));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_of_idle_http1_connections_raise_no_suspicion),
		cmocka_unit_test(
			slow_streams_and_a_quick_one_are_suspected_only_of_a_target_that_has_sent_tls),
		cmocka_unit_test(a_burst_is_known_by_its_first_bytes_and_its_size),
		cmocka_unit_test(a_turn_that_begins_with_a_control_frame_is_http2_and_no_request),
		cmocka_unit_test(older_streams_may_be_open_until_each_has_been_seen_to_end),
	};

	return cmocka_run_group_tests_name("history", tests, NULL, NULL);
}
