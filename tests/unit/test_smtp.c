// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "parser_unit.h"

#define GREETING "220 server.test\r\n"
#define MAIL "MAIL FROM:<a@client.test>\r\n"
#define RCPT "RCPT TO:<b@server.test>\r\n"
#define DATA "DATA\r\n"
#define TEXT "Subject: x\r\n\r\n..\r\n.QUIT\r\nRSET\r\n"
#define DOT ".\r\n"
#define OK "250 OK\r\n"
#define GO_ON "354 Go on\r\n"
#define REFUSED "550 No\r\n"

#define may_let_go(c) conversation_summary(c).may_let_go

static struct conversation greeted(const char *hello)
{
	struct conversation c = {};

	SAY(&c, GREETING);
	assert_int_equal(conversation_pass(&c, true, hello, strlen(hello)), ACTIVITY_NONE);
	SAY(&c, "250-server.test\r\n");
	assert_pending(&c, "idle, responding");
	assert_int_equal(SAY(&c, "250 PIPELINING\r\n"), ACTIVITY_NONE);
	assert_pending(&c, "idle");
	return c;
}

static enum meaning meaning_of(const char *text)
{
	struct conversation c = { .known_protocol = PROTOCOL_SMTP };
	struct chunk chunk = conversation_chunk(&c, true, strlen(text));
	const struct source source = { (const __u8 *)text, NULL };
	struct delivery_tag tag;

	chunk.offset = 0;
	return parser_classify(&source, &c.parser, &chunk, &tag);
}

TEST(a_transaction_lasts_from_mail_to_the_reply_to_its_message)
{
	struct conversation c = greeted("ehlo client.test\r\n");

	assert_false(may_let_go(&c));
	assert_int_equal(HEAR(&c, MAIL), ACTIVITY_WORK);
	assert_pending(&c, "1 open");
	assert_int_equal(SAY(&c, OK), ACTIVITY_WORK);
	HEAR(&c, RCPT RCPT DATA);
	assert_pending(&c, "3 open, in transaction");
	SAY(&c, REFUSED OK GO_ON);
	assert_int_equal(HEAR(&c, TEXT), ACTIVITY_WORK);
	assert_pending(&c, "idle, in transaction");
	HEAR(&c, DOT);
	assert_pending(&c, "1 open");
	assert_false(may_let_go(&c));
	SAY(&c, "250\r\n");
	assert_pending(&c, "idle");
	assert_true(may_let_go(&c));
	HEAR(&c, "MA");
	assert_pending(&c, "1 open");
	assert_false(may_let_go(&c));
}

TEST(a_refused_mail_opens_nothing_and_a_reset_or_a_goodbye_ends_a_transaction)
{
	struct conversation c = greeted("HELO client.test\r\n"), leaving;

	HEAR(&c, MAIL RCPT DATA);
	SAY(&c, REFUSED REFUSED REFUSED);
	assert_pending(&c, "idle");
	HEAR(&c, MAIL);
	SAY(&c, OK);
	HEAR(&c, MAIL);
	SAY(&c, "503 Nested\r\n");
	assert_pending(&c, "idle, in transaction");
	leaving = c;
	HEAR(&c, "RSET\r\n");
	SAY(&c, OK);
	assert_pending(&c, "idle");
	assert_int_equal(HEAR(&c, "NOOP\r\n"), ACTIVITY_NONE);
	assert_int_equal(SAY(&c, OK "421 Closing\r\n"), ACTIVITY_NONE);
	assert_pending(&c, "idle");
	assert_int_equal(HEAR(&leaving, "QUIT\r\n"), ACTIVITY_NONE);
	assert_pending(&leaving, "idle");
}

TEST(a_chunk_is_skipped_by_its_size)
{
	struct conversation c = greeted("EHLO client.test\r\n");

	HEAR(&c, MAIL RCPT "BDAT 6\r\nRSET\r\n");
	SAY(&c, OK OK OK);
	assert_pending(&c, "idle, in transaction");
	HEAR(&c, "bdat 3 last\r\n\0\n");
	assert_pending(&c, "1 open");
	HEAR(&c, "\n");
	SAY(&c, OK);
	assert_true(may_let_go(&c));
}

TEST(lmtp_answers_once_for_each_accepted_recipient)
{
	struct conversation c = greeted("LHLO client.test\r\n");

	for (int round = 0; round < 2; round++) {
		HEAR(&c, MAIL RCPT RCPT RCPT DATA);
		SAY(&c, OK OK REFUSED OK GO_ON);
		HEAR(&c, TEXT DOT);
		SAY(&c, REFUSED);
		assert_pending(&c, "idle, responding");
		SAY(&c, OK);
		assert_true(may_let_go(&c));
	}
}

TEST(the_answer_to_a_challenge_is_no_command)
{
	struct conversation c = greeted("EHLO client.test\r\n");

	assert_int_equal(HEAR(&c, "AUTH LOGIN\r\n"), ACTIVITY_NONE);
	SAY(&c, "334 VXNlcg==\r\n");
	assert_int_equal(HEAR(&c, "bdat1234\r\n"), ACTIVITY_NONE);
	SAY(&c, "235 OK\r\n");
	HEAR(&c, MAIL);
	SAY(&c, OK);
	assert_pending(&c, "idle, in transaction");
}

TEST(starttls_is_refused_or_takes_over)
{
	struct conversation c = greeted("EHLO client.test\r\n");

	HEAR(&c, "STARTTLS\r\n");
	SAY(&c, "454 Not now\r\n");
	assert_int_equal(c.parser.protocol, PROTOCOL_SMTP);
	HEAR(&c, "STARTTLS\r\n");
	SAY(&c, "220 Ready\r\n");
	HEAR(&c, "\x16\3\1\0\1x");
	assert_int_equal(c.parser.protocol, PROTOCOL_TLS);
}

TEST(after_starttls_the_client_speaks_first)
{
	struct conversation c = { .depth = 1 };

	HEAR(&c, "EHLO client.test\r\n");
	SAY(&c, OK);
	assert_pending(&c, "idle");
	HEAR(&c, MAIL);
	SAY(&c, OK);
	assert_pending(&c, "idle, in transaction");
}

TEST(a_transaction_is_joined_at_any_of_its_steps)
{
	struct conversation recipient = {}, data, message;

	conversation_miss(&recipient, false, 99);
	data = message = recipient;
	HEAR(&recipient, RCPT);
	SAY(&recipient, REFUSED);
	assert_pending(&recipient, "idle, in transaction");
	HEAR(&data, DATA);
	assert_pending(&data, "1 open, in transaction");
	conversation_miss(&message, true, 6);
	SAY(&message, GO_ON);
	HEAR(&message, "GET / HTTP/1.1\r\n" TEXT);
	assert_pending(&message, "idle, in transaction");
	HEAR(&message, DOT);
	SAY(&message, OK);
	assert_true(may_let_go(&message));
}

TEST(other_protocols_are_left_alone)
{
	struct conversation ftp = {}, upload = {}, other = {};

	SAY(&ftp, GREETING);
	HEAR(&ftp, "AUTH TLS\r\n");
	assert_int_not_equal(ftp.parser.protocol, PROTOCOL_SMTP);
	HEAR(&upload, MAIL);
	assert_pending(&upload, "unknown");
	SAY(&other, "hello\r\n");
	HEAR(&other, "HELO there\r\n");
	SAY(&other, "+OK\r\n");
	assert_pending(&other, "unknown");
}

TEST(a_goodbye_passes_a_session_that_is_being_let_go)
{
	assert_int_equal(meaning_of("quit\r\n"), MEANS_DONE);
	assert_int_equal(meaning_of("NOOP\r\n"), MEANS_HEARTBEAT);
	assert_int_equal(meaning_of("RSET\r\n"), MEANS_HEARTBEAT);
	assert_int_equal(meaning_of("RSET\r\n" MAIL), MEANS_OTHER);
}

static void text_add(struct bytes *bytes, const char *text)
{
	bytes_add(bytes, text, strlen(text));
}

TEST(any_mail_however_it_is_cut_is_let_go_only_after_its_last_reply)
{
	static struct bytes commands, replies;
	uint64_t seed = 15;

	for (int round = 0; round < 300; round++) {
		bool is_lmtp = random_below(&seed, 2), is_chunked = random_below(&seed, 2);
		struct conversation pair[2] = { greeted(is_lmtp ? "LHLO a\r\n" : "EHLO a\r\n") };
		int finals = 1;

		pair[1] = pair[0];
		text_add(&commands, MAIL RCPT);
		text_add(&replies, OK OK);
		for (int more = (int)random_below(&seed, 200); more--;) {
			bool is_accepted = random_below(&seed, 2);

			text_add(&commands, RCPT);
			text_add(&replies, is_accepted ? "251-Far\r\n251 away\r\n" : REFUSED);
			finals += is_lmtp && is_accepted;
		}
		text_add(&commands, is_chunked ? "BDAT 3\r\n" DOT : DATA);
		text_add(&replies, is_chunked ? OK : GO_ON);
		pass_both_ways(pair, true, &commands, &seed);
		pass_both_ways(pair, false, &replies, &seed);
		assert_pending(&pair[1], "idle, in transaction");

		text_add(&commands, is_chunked ? "BDAT 0 LAST\r\n" : TEXT DOT);
		pass_both_ways(pair, true, &commands, &seed);
		while (finals--) {
			assert_false(may_let_go(&pair[1]));
			text_add(&replies, OK);
			pass_both_ways(pair, false, &replies, &seed);
		}
		assert_true(may_let_go(&pair[1]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_transaction_lasts_from_mail_to_the_reply_to_its_message),
		cmocka_unit_test(
			a_refused_mail_opens_nothing_and_a_reset_or_a_goodbye_ends_a_transaction),
		cmocka_unit_test(a_chunk_is_skipped_by_its_size),
		cmocka_unit_test(lmtp_answers_once_for_each_accepted_recipient),
		cmocka_unit_test(the_answer_to_a_challenge_is_no_command),
		cmocka_unit_test(starttls_is_refused_or_takes_over),
		cmocka_unit_test(after_starttls_the_client_speaks_first),
		cmocka_unit_test(a_transaction_is_joined_at_any_of_its_steps),
		cmocka_unit_test(other_protocols_are_left_alone),
		cmocka_unit_test(a_goodbye_passes_a_session_that_is_being_let_go),
		cmocka_unit_test(any_mail_however_it_is_cut_is_let_go_only_after_its_last_reply),
	};

	return cmocka_run_group_tests_name("smtp", tests, NULL, NULL);
}
