// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "mysql_unit.h"

#define PAYLOAD_BYTES_MAX 0xffffff

TEST(a_login_lasts_through_its_authentication_and_is_no_activity)
{
	struct conversation c = {};

	assert_int_equal(SERVER(&c, 0, P(GREETING)), ACTIVITY_NONE);
	assert_pending(&c, "idle");
	assert_int_equal(CLIENT(&c, 1, P(LOGIN)), ACTIVITY_NONE);
	assert_pending(&c, "1 open");
	SERVER(&c, 2,
	       P("\xfe"
		 "caching_sha2_password\0scramble"));
	CLIENT(&c, 3, P("\3proof"));
	SERVER(&c, 4, P("\1\3"));
	assert_pending(&c, "idle, responding");
	assert_int_equal(SERVER(&c, 5, P(OK(IDLE))), ACTIVITY_NONE);
	assert_pending(&c, "idle");
	assert_int_equal(c.parser.replies, 0);
}

TEST(a_new_connection_is_kept_through_its_settings_until_its_first_statement)
{
	struct conversation c = logged_in();

	assert_kept(&c);
	EXCHANGE(&c, QUERY("SET NAMES utf8"), OK(IDLE));
	EXCHANGE(&c, QUERY("\0\1 set\ntime_zone = 0"), OK(IDLE));
	EXCHANGE(&c, PING, OK(IDLE));
	assert_kept(&c);
	EXCHANGE(&c, QUERY("DELETE FROM t"), OK(IDLE));
	assert_may_let_go(&c);
	assert_int_equal(c.parser.line.bytes, 0);
}

TEST(tls_and_compression_end_the_reading)
{
	struct conversation tls = {}, zlib, zstd;

	SERVER(&tls, 0, P(GREETING));
	zlib = zstd = tls;
	CLIENT(&tls, 1, P(LOGIN_WITH("\0\x0a\0\0")));
	assert_int_equal(conversation_summary(&tls).protocol, PROTOCOL_ENCRYPTED);
	assert_pending(&tls, "unknown");

	CLIENT(&zlib, 1, P(LOGIN_WITH("\x20\2\0\0")));
	SERVER(&zlib, 2, P(OK(IDLE)));
	assert_pending(&zlib, "unknown, presumed, unverified");
	CLIENT(&zstd, 1, P(LOGIN_WITH("\0\2\0\4")));
	SERVER(&zstd, 2, P(OK(IDLE)));
	assert_pending(&zstd, "unknown, presumed, unverified");
}

TEST(inside_tls_the_login_comes_first_with_no_greeting)
{
	struct conversation c = { .depth = 1 }, other = c;

	assert_int_equal(CLIENT(&c, 2, P(LOGIN_WITH("\0\x0a\0\0") "root\0")), ACTIVITY_NONE);
	assert_pending(&c, "1 open");
	SERVER(&c, 3, P(OK(IDLE)));
	assert_pending(&c, "idle");
	assert_kept(&c);
	EXCHANGE(&c, QUERY("BEGIN"), OK(OPEN));
	assert_pending(&c, "idle, in transaction");
	EXCHANGE(&c, QUERY("COMMIT"), OK(IDLE));
	assert_may_let_go(&c);

	CLIENT(&other, 2, P(LOGIN));
	assert_int_equal(other.parser.protocol, PROTOCOL_UNKNOWN);
}

TEST(a_result_set_ends_at_its_second_eof_or_at_the_ok_that_replaces_both)
{
	struct conversation classic = in_use(), modern;

	assert_int_equal(ASK(&classic, QUERY("SELECT a FROM t")), ACTIVITY_WORK);
	assert_pending(&classic, "1 open");
	modern = classic;
	SERVER(&classic, 1, P("\1"), P(COLUMN), P(END(IDLE)), P("\0"), P("\xfb"), P(OK(IDLE)));
	assert_pending(&classic, "idle, responding");
	assert_kept(&classic);
	assert_int_equal(SERVER(&classic, 7, P(END(IDLE))), ACTIVITY_WORK);
	assert_pending(&classic, "idle");
	assert_may_let_go(&classic);

	SERVER(&modern, 1, P("\1"), P(COLUMN), P(END_OK(OPEN)));
	assert_pending(&modern, "idle, in transaction");
	assert_int_equal(modern.parser.replies, 2);
}

TEST(cached_columns_progress_reports_and_further_results_stay_inside_the_reply)
{
	struct conversation c = in_use();

	ASK(&c, EXECUTE("\1"));
	SERVER(&c, 1, P(PROGRESS));
	assert_pending(&c, "1 open");
	SERVER(&c, 2, P("\1\0"), P(END(MORE)), P(ROW), P(END(MORE)), P(OK(MORE_OPEN)));
	assert_pending(&c, "idle, responding, in transaction");
	SERVER(&c, 7, P("\1\0"), P(END(OPEN)), P(ERR));
	assert_pending(&c, "idle, in transaction");
}

TEST(a_dump_or_its_restore_is_not_let_go_between_its_statements)
{
	struct conversation dump = in_use(), restore;

	dump.announces = true;
	restore = dump;
	EXCHANGE(&dump, QUERY("show create table `t`"), OK(IDLE));
	for (int i = 0; i < 64; i++) {
		assert_kept(&dump);
		EXCHANGE(&dump, QUERY("SELECT 1"), OK(IDLE));
	}
	assert_may_let_go(&dump);
	EXCHANGE(&restore, QUERY("/*!40000 ALTER TABLE `t` DISABLE KEYS */"), OK(IDLE));
	assert_kept(&restore);
}

TEST(the_flags_are_found_behind_counts_of_any_size)
{
	struct conversation c = in_use();

	EXCHANGE(&c, QUERY("INSERT"), "\0\xfc\2\2\xfe\2\2\2\2\2\2\2\2" OPEN "\0\0\0");
	assert_pending(&c, "idle, in transaction");
	EXCHANGE(&c, QUERY("INSERT"), "\0\xfd\3\3\3\3" IDLE "\0\0\0");
	assert_pending(&c, "idle");
	EXCHANGE(&c, QUERY("INSERT"), "\0\xfe\3\3\3\3\3");
	assert_pending(&c, "unknown, unverified");
}

TEST(with_autocommit_off_a_client_is_let_go_after_a_commit_or_if_it_never_commits)
{
	struct conversation c = in_use();

	EXCHANGE(&c, QUERY("SET autocommit = 0"), OK(MANUAL));
	assert_kept(&c);
	EXCHANGE(&c, QUERY("INSERT"), OK(MANUAL_OPEN));
	assert_pending(&c, "idle, in transaction");
	EXCHANGE(&c, EXECUTE("\1"), OK(MANUAL));
	assert_may_let_go(&c);

	EXCHANGE(&c, QUERY("DO SLEEP(1)"), OK(MANUAL));
	assert_pending(&c, "idle");
	assert_kept(&c);
	EXCHANGE(&c, QUERY("Commit"), OK(MANUAL));
	assert_may_let_go(&c);

	for (int i = 0; i < 8; i++)
		EXCHANGE(&c, QUERY("DO SLEEP(1)"), OK(MANUAL));
	assert_may_let_go(&c);
}

TEST(an_error_leaves_the_transaction_unknown_only_where_it_may_have_changed_it)
{
	struct conversation plain = in_use(), call = plain, open = plain, manual = plain;

	EXCHANGE(&plain, QUERY("INSERT"), ERR);
	assert_pending(&plain, "idle");
	EXCHANGE(&call, QUERY("CALL p()"), ERR);
	assert_pending(&call, "idle, presumed");

	EXCHANGE(&open, QUERY("BEGIN"), OK(OPEN));
	EXCHANGE(&open, QUERY("INSERT"), ERR);
	assert_pending(&open, "idle, in transaction");
	EXCHANGE(&open, QUERY("INSERT"), DEADLOCK);
	assert_pending(&open, "idle, presumed");
	assert_kept(&open);

	EXCHANGE(&manual, QUERY("COMMIT"), OK(MANUAL));
	EXCHANGE(&manual, QUERY("INSERT"), ERR);
	assert_pending(&manual, "idle, presumed");
}

TEST(a_prepared_statement_is_kept_until_it_has_run)
{
	for (int has_eofs = 0; has_eofs < 2; has_eofs++) {
		struct conversation c = in_use();

		ASK(&c, PREPARE);
		SERVER(&c, 1, P(PREPARED("\1", "\1")), P(COLUMN));
		assert_pending(&c, "idle, responding");
		if (has_eofs)
			SERVER(&c, 3, P(END(IDLE)), P(COLUMN), P(END(IDLE)));
		else
			SERVER(&c, 3, P(COLUMN));
		assert_pending(&c, "idle");
		assert_kept(&c);

		ASK(&c, "\x18\1\0\0\0\0\0long data");
		assert_pending(&c, "idle, in transaction");
		EXCHANGE(&c, EXECUTE("\1"), OK(IDLE));
		assert_int_equal(ASK(&c, CLOSE("\1")), ACTIVITY_NONE);
		assert_pending(&c, "idle");
		assert_may_let_go(&c);
	}
}

TEST(a_cursor_is_work_until_its_last_row_or_until_it_is_closed)
{
	struct conversation c = in_use();

	ASK(&c, OPEN_CURSOR("\1"));
	SERVER(&c, 1, P("\1"), P(COLUMN), P(END(CURSOR)));
	ASK(&c, OPEN_CURSOR("\2"));
	SERVER(&c, 1, P("\1"), P(COLUMN), P(END_OK(CURSOR)));
	ASK(&c, FETCH("\2"));
	SERVER(&c, 1, P(OK(IDLE)), P(END(LAST_ROW)));
	assert_pending(&c, "idle, in transaction");
	ASK(&c, CLOSE("\1"));
	assert_may_let_go(&c);

	ASK(&c, EXECUTE("\3"));
	SERVER(&c, 1, P("\1"), P(COLUMN), P(END(CURSOR)));
	assert_pending(&c, "idle, responding");
}

TEST(locked_tables_are_held_like_a_transaction)
{
	struct conversation c = in_use();

	EXCHANGE(&c, QUERY("LOCK TABLES t WRITE"), OK(IDLE));
	EXCHANGE(&c, QUERY("INSERT"), OK(IDLE));
	assert_pending(&c, "idle, in transaction");
	EXCHANGE(&c, QUERY("UNLOCK TABLES"), OK(IDLE));
	assert_may_let_go(&c);
}

TEST(no_packet_of_a_local_file_is_taken_for_a_command)
{
	struct conversation c = in_use();

	EXCHANGE(&c, QUERY("LOAD DATA LOCAL"), "\xfbname");
	for (int sequence = 2; sequence < 300; sequence++)
		assert_int_equal(CLIENT(&c, sequence, P(QUIT)), ACTIVITY_WORK);
	CLIENT(&c, 300, P(""));
	assert_pending(&c, "idle, responding");
	SERVER(&c, 301, P(OK(IDLE)));
	assert_may_let_go(&c);
}

TEST(a_payload_of_16_mb_goes_on_in_the_next_packet)
{
	static char full[4 + PAYLOAD_BYTES_MAX] = "\xff\xff\xff\0\3INSERT INTO";
	struct conversation c = in_use();

	conversation_pass(&c, true, full, sizeof(full));
	CLIENT(&c, 1, P(QUERY("more")));
	assert_pending(&c, "1 open");
	SERVER(&c, 2, P("\1"), P(COLUMN), P(END(IDLE)));
	full[3] = 5;
	full[4] = '\xfe';
	conversation_pass(&c, false, full, sizeof(full));
	SERVER(&c, 6, P(END(IDLE)));
	assert_pending(&c, "idle, responding");
	SERVER(&c, 7, P(END(IDLE)));
	assert_pending(&c, "idle");
}

TEST(pipelined_commands_are_answered_in_order_and_too_many_leave_a_doubt)
{
	struct conversation c = in_use();

	ASK(&c, QUERY("DELETE"));
	ASK(&c, PING);
	ASK(&c, QUERY("BEGIN"));
	assert_pending(&c, "2 open");
	SERVER(&c, 1, P(OK(IDLE)));
	assert_int_equal(SERVER(&c, 1, P(OK(IDLE))), ACTIVITY_NONE);
	assert_pending(&c, "1 open");
	assert_kept(&c);
	SERVER(&c, 1, P(OK(OPEN)));
	for (int i = 0; i < 513; i++)
		ASK(&c, EXECUTE("\1"));
	assert_pending(&c, "unknown, presumed, unverified");
}

static enum meaning meaning_of(const char *segment, size_t bytes)
{
	struct conversation c = { .known_protocol = PROTOCOL_MYSQL };
	struct chunk chunk = conversation_chunk(&c, true, bytes);
	__u8 packet[HEADER_BYTES + 64] = {};
	const struct source source = { packet, NULL };

	memcpy(packet + HEADER_BYTES, segment, bytes);
	return parser_classify(&source, &c.parser, &chunk, &(struct delivery_tag){});
}

#define MEANING(literal) meaning_of(literal, sizeof(literal) - 1)

TEST(pings_and_goodbyes_are_housekeeping)
{
	struct conversation c = in_use();

	assert_int_equal(ASK(&c, PING), ACTIVITY_NONE);
	assert_pending(&c, "idle");
	assert_int_equal(SERVER(&c, 1, P(OK(OPEN))), ACTIVITY_NONE);
	assert_pending(&c, "idle, in transaction");
	assert_int_equal(ASK(&c, QUIT), ACTIVITY_NONE);
	assert_pending(&c, "idle");

	assert_int_equal(MEANING("\1\0\0\0" PING), MEANS_HEARTBEAT);
	assert_int_equal(MEANING("\1\0\0\0" QUIT), MEANS_DONE);
	assert_int_equal(MEANING("\5\0\0\0" CLOSE("\1")), MEANS_DONE);
	assert_int_equal(MEANING("\5\0\0\0" CLOSE("\1") "\1\0\0\0" QUIT), MEANS_DONE);
	assert_int_equal(MEANING("\5\0\0\0" CLOSE("\1") "\6\0\0\0" QUERY("BEGIN")), MEANS_OTHER);
}

TEST(a_replica_is_a_subscriber_and_a_dump_that_ends_is_work)
{
	struct conversation seen = in_use(), finite = seen;
	struct conversation by_event = met_late(false), by_ack = met_late(true);
	struct conversation *replicas[] = { &seen, &by_event, &by_ack };

	ASK(&seen, "\x12\4\0\0\0\0\0\2\0\0\0log.000001");
	SERVER(&by_event, 77, P(EVENT));
	ASK(&by_ack, "\xef\4\0\0\0\0\0\0\0log.000001");
	for (int i = 0; i < 3; i++) {
		assert_int_equal(SERVER(replicas[i], 9, P(EVENT), P(EVENT)), ACTIVITY_NONE);
		assert_int_equal(ASK(replicas[i], "\xef\4\0\0\0\0\0\0\0log.000001"), ACTIVITY_NONE);
		assert_pending(replicas[i], "idle, parked");
		assert_true(conversation_summary(replicas[i]).is_subscriber);
		assert_kept(replicas[i]);
	}

	EXCHANGE(&finite, "\x12\4\0\0\0\1\0\2\0\0\0log.000001", EVENT);
	assert_pending(&finite, "idle, responding");
	SERVER(&finite, 2, P(END(IDLE)));
	assert_pending(&finite, "idle");
}

TEST(met_at_a_command_the_transaction_is_presumed_until_the_flags_come)
{
	/* The query's length makes its first byte a capital letter, as in an HTTP request. */
	struct conversation c = met_late(false);

	ASK(&c, QUERY("SELECT a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s FROM t"));
	assert_pending(&c, "1 open, presumed");
	assert_true(conversation_summary(&c).is_guess);
	SERVER(&c, 1, P(ERR));
	assert_pending(&c, "idle, presumed");
	assert_kept(&c);
	EXCHANGE(&c, EXECUTE("\1"), OK(IDLE));
	assert_pending(&c, "idle");
	assert_may_let_go(&c);
}

TEST(met_at_a_reply_only_an_unmistakable_one_is_joined)
{
	struct conversation ok = met_late(true), rows = ok, prepared = ok, row = ok;
	struct conversation unasked = met_late(false);

	SERVER(&ok, 1, P(OK(OPEN)));
	assert_pending(&ok, "idle, in transaction");
	SERVER(&rows, 1, P("\1"), P(COLUMN));
	assert_pending(&rows, "idle, responding, presumed");
	SERVER(&rows, 3, P(END_OK(IDLE)));
	assert_may_let_go(&rows);

	SERVER(&prepared, 1, P(PREPARED("\0", "\0")));
	assert_pending(&prepared, "unknown");
	SERVER(&row, 1, P(OK(IDLE)), P(END(CURSOR)));
	assert_pending(&row, "unknown");
	SERVER(&unasked, 1, P(OK(IDLE)));
	assert_pending(&unasked, "unknown");
}

TEST(a_wrong_guess_leaves_no_doubt_and_lost_framing_leaves_one)
{
	struct conversation wrong = met_late(false), lost = in_use();

	ASK(&wrong, PING);
	SAY(&wrong, "1\0\0\0\4Z\0\0\0\5I and then some more of another protocol");
	assert_pending(&wrong, "unknown");

	ASK(&lost, QUERY("SELECT a FROM t"));
	SERVER(&lost, 1, P("\1"), P(COLUMN));
	SERVER(&lost, 9, P(ROW));
	assert_pending(&lost, "unknown, unverified");
	EXCHANGE(&lost, QUERY("BEGIN"), OK(OPEN));
	assert_pending(&lost, "idle, in transaction");
}

#define ADD(bytes, sequence, ...) packets_add(bytes, sequence, PAYLOADS(__VA_ARGS__))

/* Returns whether a transaction is open after the reply. */
static bool exchange_add(struct bytes *commands, struct bytes *replies, bool is_open,
			 uint64_t *seed)
{
	int sequence = 1;

	if (!random_below(seed, 4)) {
		ADD(commands, 0, P(CLOSE("\1")));
		ADD(commands, 0, P(PREPARE));
		ADD(replies, 1, P(PREPARED("\1", "\0")), P(COLUMN), P(END(IDLE)));
	}
	ADD(commands, 0, random_below(seed, 2) ? P(EXECUTE("\1")) : P(QUERY("  SELECT a FROM t")));
	for (int results = (int)random_below(seed, 3); results--;) {
		sequence = ADD(replies, sequence, P(PROGRESS), P("\1"), P(COLUMN), P(END(IDLE)));
		for (int rows = (int)random_below(seed, 200); rows--;)
			sequence = ADD(replies, sequence, rows % 2 ? P(ROW) : P(OK(IDLE)));
		sequence = ADD(replies, sequence, is_open ? P(END(MORE_OPEN)) : P(END(MORE)));
	}
	if (!random_below(seed, 4)) {
		ADD(replies, sequence, P(ERR));
		return is_open;
	}
	is_open = random_below(seed, 2);
	ADD(replies, sequence, is_open ? P(OK(OPEN)) : P(OK(IDLE)));
	return is_open;
}

TEST(the_transaction_is_followed_however_the_packets_are_pipelined_and_cut)
{
	static struct bytes commands, replies;
	struct conversation pair[2] = { in_use(), in_use() };
	bool is_open = false;
	uint64_t seed = 3306;

	for (int round = 0; round < 300; round++) {
		for (int exchanges = 1 + (int)random_below(&seed, 4); exchanges--;)
			is_open = exchange_add(&commands, &replies, is_open, &seed);
		pass_both_ways(pair, true, &commands, &seed);
		assert_kept(&pair[1]);
		pass_both_ways(pair, false, &replies, &seed);
		assert_pending(&pair[1], is_open ? "idle, in transaction" : "idle");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_login_lasts_through_its_authentication_and_is_no_activity),
		cmocka_unit_test(
			a_new_connection_is_kept_through_its_settings_until_its_first_statement),
		cmocka_unit_test(tls_and_compression_end_the_reading),
		cmocka_unit_test(inside_tls_the_login_comes_first_with_no_greeting),
		cmocka_unit_test(
			a_result_set_ends_at_its_second_eof_or_at_the_ok_that_replaces_both),
		cmocka_unit_test(
			cached_columns_progress_reports_and_further_results_stay_inside_the_reply),
		cmocka_unit_test(a_dump_or_its_restore_is_not_let_go_between_its_statements),
		cmocka_unit_test(the_flags_are_found_behind_counts_of_any_size),
		cmocka_unit_test(
			with_autocommit_off_a_client_is_let_go_after_a_commit_or_if_it_never_commits),
		cmocka_unit_test(
			an_error_leaves_the_transaction_unknown_only_where_it_may_have_changed_it),
		cmocka_unit_test(a_prepared_statement_is_kept_until_it_has_run),
		cmocka_unit_test(a_cursor_is_work_until_its_last_row_or_until_it_is_closed),
		cmocka_unit_test(locked_tables_are_held_like_a_transaction),
		cmocka_unit_test(no_packet_of_a_local_file_is_taken_for_a_command),
		cmocka_unit_test(a_payload_of_16_mb_goes_on_in_the_next_packet),
		cmocka_unit_test(
			pipelined_commands_are_answered_in_order_and_too_many_leave_a_doubt),
		cmocka_unit_test(pings_and_goodbyes_are_housekeeping),
		cmocka_unit_test(a_replica_is_a_subscriber_and_a_dump_that_ends_is_work),
		cmocka_unit_test(met_at_a_command_the_transaction_is_presumed_until_the_flags_come),
		cmocka_unit_test(met_at_a_reply_only_an_unmistakable_one_is_joined),
		cmocka_unit_test(a_wrong_guess_leaves_no_doubt_and_lost_framing_leaves_one),
		cmocka_unit_test(
			the_transaction_is_followed_however_the_packets_are_pipelined_and_cut),
	};

	return cmocka_run_group_tests_name("mysql", tests, NULL, NULL);
}
