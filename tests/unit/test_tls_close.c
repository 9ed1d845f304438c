// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tls_library_unit.h"

#define GET "GET / HTTP/1.1\r\n\r\n"
#define STATUS "HTTP/1.1 200 OK\r\n"
#define DATE "Date: Fri, 25 Dec 2026 12:00:01 GMT\r\n"
#define CLOSED_DATE "Connection: close                  \r\n"
#define KEEP "connection: Keep-Alive\r\n"
#define CLOSED_KEEP "Connection: close     \r\n"
#define END "Content-Length: 0\r\n\r\n"
#define PLAIN STATUS DATE END
#define TOLD STATUS CLOSED_DATE END

static struct bytes wire;

static struct conversation asked(void)
{
	struct conversation c = { .announces = true, .depth = 1 };

	faults = (struct faults){};
	wire.count = 0;
	HEAR(&c, GET);
	return c;
}

static const char *wire_text(void)
{
	wire.at[wire.count] = 0;
	wire.count = 0;
	return wire.at;
}

static const char *delivered(struct conversation *c, const struct layout *layout, const char *text,
			     size_t record_bytes)
{
	write_send(c, layout, text, strlen(text), record_bytes, &wire);
	return wire_text();
}

static void assert_told(const struct conversation *c)
{
	assert_true(c->parser.close.sent);
	assert_int_equal(c->parser.close.told_head, c->parser.response_heads);
	assert_int_equal(c->parser.close.unannounced, UNANNOUNCED_NOT);
}

/* The books show no edit, and the next response is edited as if it were the first. */
static void assert_still_to_tell(struct conversation *c, enum unannounced reason)
{
	assert_false(c->parser.close.sent);
	assert_int_equal(c->parser.close.told_head, 0);
	assert_int_equal(c->parser.close.unannounced, reason);
	faults = (struct faults){};
	HEAR(c, GET);
	assert_string_equal(delivered(c, &openssl_1_3, PLAIN, 999), TOLD);
	assert_told(c);
}

TEST(each_library_that_can_be_edited_gets_each_kind_of_edit)
{
	static const char *const edits[][2] = {
		{ PLAIN, TOLD },
		{ STATUS DATE KEEP END, STATUS DATE CLOSED_KEEP END },
		{ STATUS END, "HTTP/1.0 200 OK\r\n" END },
	};

	for (size_t i = 0; i < 3 * sizeof(editable) / sizeof(*editable); i++) {
		struct conversation c = asked();

		assert_string_equal(delivered(&c, editable[i / 3], edits[i % 3][0], 999),
				    edits[i % 3][1]);
		assert_told(&c);
		assert_int_equal(c.parser.close.says_close, i % 3 < 2);
		/* The program at tc would write these over the ciphertext. */
		assert_false(c.parser.close.fallback.until_bytes ||
			     c.parser.close.keep_alive.until_bytes);
	}
}

TEST(a_cipher_whose_mac_may_be_done_is_left_alone_whatever_its_sizes)
{
	static const struct layout refused[] = {
		{ NID_AES_128_CBC, 16, 20, true, false },
		{ NID_RC4, 0, 16, true, false },
	};

	for (size_t i = 0; i < 2; i++) {
		struct conversation c = asked();

		assert_string_equal(delivered(&c, &refused[i], PLAIN, 999), PLAIN);
		assert_still_to_tell(&c, UNANNOUNCED_CIPHER);
	}
}

TEST(a_library_that_reads_the_services_buffer_is_left_alone)
{
	static const struct layout refused[] = {
		{ NID_AES_128_GCM, 0, 0, false, false },
		{ 0, 8, 0, false, false }, /* Go's TLS 1.2 on arm64 */
	};

	for (size_t i = 0; i < 2; i++) {
		struct conversation c = asked();

		assert_string_equal(delivered(&c, &refused[i], PLAIN, 999), PLAIN);
		assert_still_to_tell(&c, UNANNOUNCED_NO_COPY);
	}
}

TEST(a_write_that_no_cipher_probe_sees_leaves_the_client_to_be_told)
{
	struct conversation c = asked();

	SAY(&c, PLAIN);
	assert_still_to_tell(&c, UNANNOUNCED_NO_COPY);
}

TEST(a_line_is_edited_whole_or_not_at_all_wherever_the_records_end)
{
	size_t first = strlen(STATUS), last = strlen(STATUS DATE) - 2;

	for (size_t size = 1; size <= strlen(PLAIN); size++) {
		for (size_t i = 0; i < sizeof(editable) / sizeof(*editable); i++) {
			struct conversation c = asked();
			bool is_whole = first / size == last / size;

			assert_string_equal(delivered(&c, editable[i], PLAIN, size),
					    is_whole ? TOLD : PLAIN);
			if (is_whole)
				assert_told(&c);
			else
				assert_still_to_tell(&c, UNANNOUNCED_NO_ROOM);
		}
	}
}

TEST(a_page_that_cannot_be_written_leaves_no_trace_even_if_it_faults_midway)
{
	for (size_t stop = 1; stop < strlen(DATE) - 1; stop++) {
		for (int is_late = 0; is_late < 2; is_late++) {
			struct conversation c = asked();

			faults = (struct faults){ .stops_at = { is_late ? 0 : stop, stop, stop } };
			assert_string_equal(delivered(&c, &openssl_gcm, PLAIN, 999), PLAIN);
			assert_still_to_tell(&c, UNANNOUNCED_FAULT);
		}
	}
}

TEST(an_edit_that_can_be_neither_finished_nor_undone_is_owned_up_to)
{
	struct conversation c = asked();

	faults = (struct faults){ .stops_at = { 0, 9, 1 } };
	assert_string_not_equal(delivered(&c, &openssl_1_3, PLAIN, 999), PLAIN);
	assert_still_to_tell(&c, UNANNOUNCED_TORN);
}

TEST(go_reads_its_own_argument_if_the_copy_for_it_faults)
{
	struct conversation c = asked();

	faults = (struct faults){ .stops_at = { 30 } };
	assert_string_equal(delivered(&c, &go_1_2, PLAIN, 999), PLAIN);
	assert_still_to_tell(&c, UNANNOUNCED_FAULT);
}

TEST(a_record_that_differs_from_the_write_in_any_byte_is_not_its_copy)
{
	for (size_t at = 0; at < strlen(PLAIN); at++) {
		struct conversation c = asked();
		struct write write = write_begin(&c, PLAIN, strlen(PLAIN));
		char other[] = PLAIN;

		other[at] ^= 1;
		record_send(&c, &openssl_1_3, &write, other, strlen(PLAIN), &wire);
		assert_string_equal(wire_text(), other);
		assert_still_to_tell(&c, UNANNOUNCED_NO_COPY);
	}
}

TEST(a_buffer_that_has_changed_since_it_was_parsed_is_left_alone)
{
	struct conversation c = asked();
	char buffer[] = PLAIN;
	struct write write = write_begin(&c, buffer, strlen(buffer));

	memcpy(buffer + strlen(STATUS), "Etag", 4);
	record_send(&c, &openssl_1_3, &write, buffer, strlen(buffer), &wire);
	assert_string_equal(wire_text(), buffer);
	assert_still_to_tell(&c, UNANNOUNCED_NO_ROOM);
}

/* The second record equals the first, and is the first that the retry encrypts. */
TEST(a_retried_write_goes_on_from_its_last_record_and_spares_a_body_that_looks_like_a_head)
{
#define HEAD STATUS DATE "Content-Length: 76\r\n\r\n"
	struct conversation c = asked();
	struct write write = write_begin(&c, HEAD HEAD, strlen(HEAD HEAD));

	assert_int_equal(strlen(HEAD), 76);
	faults = (struct faults){ .stops_at = { 1 } };
	record_send(&c, &openssl_1_3, &write, write.buffer, 76, &wire);
	record_send(&c, &openssl_1_3, &write, write.buffer + 76, 76, &wire);
	assert_string_equal(wire_text(), HEAD HEAD);
	assert_still_to_tell(&c, UNANNOUNCED_FAULT);
}

TEST(the_rest_of_a_partial_write_is_edited_when_it_is_offered_again)
{
	struct conversation c = asked();
	struct write write = write_begin(&c, PLAIN, strlen(PLAIN));

	record_send(&c, &openssl_1_3, &write, write.buffer, 10, &wire);
	assert_false(c.parser.close.sent);
	write = (struct write){ write.buffer + 10, write.bytes - 10, write.offset + 10 };
	record_send(&c, &openssl_1_3, &write, write.buffer, write.bytes, &wire);
	assert_string_equal(wire_text(), TOLD);
	assert_told(&c);
}

TEST(a_client_that_was_told_and_asks_again_is_noted)
{
	struct conversation c = asked();

	delivered(&c, &openssl_1_3, PLAIN, 999);
	HEAR(&c, GET);
	assert_string_equal(delivered(&c, &openssl_1_3, PLAIN, 999), TOLD);
	assert_int_equal(c.parser.close.unannounced, UNANNOUNCED_STAYS);
}

TEST(nothing_is_written_unless_clients_are_to_be_told)
{
	struct conversation c = asked();

	c.announces = false;
	assert_string_equal(delivered(&c, &openssl_1_3, PLAIN, 999), PLAIN);
	assert_int_equal(faults.writes, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_library_that_can_be_edited_gets_each_kind_of_edit),
		cmocka_unit_test(a_cipher_whose_mac_may_be_done_is_left_alone_whatever_its_sizes),
		cmocka_unit_test(a_library_that_reads_the_services_buffer_is_left_alone),
		cmocka_unit_test(a_write_that_no_cipher_probe_sees_leaves_the_client_to_be_told),
		cmocka_unit_test(a_line_is_edited_whole_or_not_at_all_wherever_the_records_end),
		cmocka_unit_test(
			a_page_that_cannot_be_written_leaves_no_trace_even_if_it_faults_midway),
		cmocka_unit_test(an_edit_that_can_be_neither_finished_nor_undone_is_owned_up_to),
		cmocka_unit_test(go_reads_its_own_argument_if_the_copy_for_it_faults),
		cmocka_unit_test(a_record_that_differs_from_the_write_in_any_byte_is_not_its_copy),
		cmocka_unit_test(a_buffer_that_has_changed_since_it_was_parsed_is_left_alone),
		cmocka_unit_test(
			a_retried_write_goes_on_from_its_last_record_and_spares_a_body_that_looks_like_a_head),
		cmocka_unit_test(the_rest_of_a_partial_write_is_edited_when_it_is_offered_again),
		cmocka_unit_test(a_client_that_was_told_and_asks_again_is_noted),
		cmocka_unit_test(nothing_is_written_unless_clients_are_to_be_told),
	};

	return cmocka_run_group_tests_name("tls_close", tests, NULL, NULL);
}
