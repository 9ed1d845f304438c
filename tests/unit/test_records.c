// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which of a session's TLS records are held back, when only their sizes are known. */
#include "conn/dispatch.h"
#include "messaging_unit.h"

static bool is_record_held(struct conversation *c, size_t bytes)
{
	struct chunk chunk = conversation_chunk(c, true, bytes);

	assert_true(conversation_summary(c).may_let_go);
	return protocol_classify_record(&c->parser, &chunk, bytes) != MEANS_DONE;
}

#define assert_record_held(c, literal) assert_true(is_record_held(c, sizeof(literal) - 1))
#define assert_record_passes(c, literal) assert_false(is_record_held(c, sizeof(literal) - 1))

static struct conversation met_inside_tls(void)
{
	struct conversation c = met_in_mid_stream();

	c.depth = 1;
	return c;
}

TEST(postgres_may_close_a_statement_only_after_executing_one)
{
	struct conversation c = met_inside_tls();

	HEAR(&c, "Q\0\0\0\x0b"
		 "COMMIT\0");
	SAY(&c, "C\0\0\0\x0b"
		"COMMIT\0Z\0\0\0\5I");
	assert_record_passes(&c, "X\0\0\0\4");
	assert_record_held(&c, "Q\0\0\0\6;\0");
	assert_record_held(&c, "Q\0\0\0\x15"
			       "BEGIN READ WRITE\0");

	HEAR(&c, "B\0\0\0\x0c\0\0\0\0\0\0\0\0E\0\0\0\x09\0\0\0\0\0S\0\0\0\4");
	SAY(&c, "2\0\0\0\4C\0\0\0\x0dSELECT 1\0Z\0\0\0\5I");
	assert_record_passes(&c, "C\0\0\0\7Sa\0S\0\0\0\4");
	assert_record_held(&c, "B\0\0\0\x0c\0\0\0\0\0\0\0\0E\0\0\0\x09\0\0\0\0\0S\0\0\0\4");
}

TEST(mysql_may_say_goodbye_and_close_a_statement)
{
	struct conversation c = met_inside_tls();

	HEAR(&c, "\7\0\0\0\3COMMIT");
	SAY(&c, "\7\0\0\1\0\0\0\2\0\0\0");
	assert_record_passes(&c, "\1\0\0\0\1");
	assert_record_passes(&c, "\5\0\0\0\x19\1\0\0\0");
	assert_record_held(&c, "\6\0\0\0\3BEGIN");
}

TEST(redis_and_memcached_may_say_goodbye)
{
	struct conversation redis = { .depth = 1 }, memcached = redis;

	HEAR(&redis, "*2\r\n$4\r\nINCR\r\n$1\r\na\r\n");
	SAY(&redis, ":1\r\n");
	assert_record_passes(&redis, "*1\r\n$4\r\nQUIT\r\n");
	assert_record_held(&redis, "*1\r\n$5\r\nMULTI\r\n");

	HEAR(&memcached, "set a 0 0 1\r\nx\r\n");
	SAY(&memcached, "STORED\r\n");
	assert_record_passes(&memcached, "quit\r\n");
	assert_record_held(&memcached, "get a\r\n");
}

TEST(a_mail_client_may_say_goodbye_but_ftp_cannot_be_told_from_a_transfer)
{
	struct conversation smtp = met_inside_tls(), ftp = smtp;

	HEAR(&smtp, "DATA\r\n");
	SAY(&smtp, "354 Go on\r\n");
	HEAR(&smtp, "Hello.\r\n.\r\n");
	SAY(&smtp, "250 OK\r\n");
	assert_record_passes(&smtp, "QUIT\r\n");
	assert_record_held(&smtp, "MAIL FROM:<>\r\n");

	SAY(&ftp, "226 Done\r\n");
	assert_record_held(&ftp, "PASV\r\n");
}

#define MQTT_CONNECT "\x10\x0d\0\4MQTT\4\2\0\x3c\0\1c"
#define MQTT_PUBLISH_0 "\x30\5\0\1thi"
#define MQTT_PUBLISH_1 "\x32\7\0\1t\0\1hi"
#define MQTT_PUBACK "\x40\2\0\1"
#define NATS_PUBLISH "PUB news 2\r\nhi\r\n"

TEST(a_publisher_that_gets_no_reply_is_never_held_back)
{
	struct conversation mqtt = { .depth = 1 }, nats = mqtt, confirmed;

	HEAR(&mqtt, MQTT_CONNECT);
	SAY(&mqtt, "\x20\2\0\0");
	confirmed = mqtt;
	HEAR(&mqtt, MQTT_PUBLISH_0);
	assert_record_passes(&mqtt, MQTT_PUBLISH_0);
	HEAR(&nats, "CONNECT {}\r\n" NATS_PUBLISH);
	assert_record_passes(&nats, NATS_PUBLISH);

	HEAR(&confirmed, MQTT_PUBLISH_1);
	SAY(&confirmed, MQTT_PUBACK);
	assert_record_passes(&confirmed, "\xe0\0");
	assert_record_held(&confirmed, MQTT_PUBLISH_1);
}

TEST(a_subscriber_may_publish_a_result_and_is_then_held_back)
{
	struct conversation c = { .depth = 1 };

	stop_at(&c, 2500);
	HEAR(&c, "CONNECT {}\r\nSUB news 1\r\n" NATS_PUBLISH);
	SAY(&c, "MSG news 1 2\r\nhi\r\n");
	stop_at(&c, 2700);
	assert_record_passes(&c, NATS_PUBLISH);
	HEAR(&c, NATS_PUBLISH);
	SAY(&c, "MSG news 1 2\r\nhi\r\n");
	assert_record_passes(&c, "PING\r\n");
	assert_record_held(&c, NATS_PUBLISH);
	assert_false(may_resume(&c));

	/* The retransmission comes after a pause, and is no result for that. */
	stop_at(&c, 3000);
	assert_record_held(&c, NATS_PUBLISH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(postgres_may_close_a_statement_only_after_executing_one),
		cmocka_unit_test(mysql_may_say_goodbye_and_close_a_statement),
		cmocka_unit_test(redis_and_memcached_may_say_goodbye),
		cmocka_unit_test(
			a_mail_client_may_say_goodbye_but_ftp_cannot_be_told_from_a_transfer),
		cmocka_unit_test(a_publisher_that_gets_no_reply_is_never_held_back),
		cmocka_unit_test(a_subscriber_may_publish_a_result_and_is_then_held_back),
	};

	return cmocka_run_group_tests_name("records", tests, NULL, NULL);
}
