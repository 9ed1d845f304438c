// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "parser_unit.h"

#include "policy/data_ports.h"

#define EXCHANGE(c, command, reply) (HEAR(c, command "\r\n"), SAY(c, reply "\r\n"))
#define PASSIVE "227 Entering Passive Mode (127,0,0,1,4,1)"

#define assert_may_let_go(c) assert_true(conversation_summary(c).may_let_go)
#define assert_kept(c) assert_false(conversation_summary(c).may_let_go)

static struct conversation logged_in(void)
{
	struct conversation c = {};

	SAY(&c, "220 Welcome\r\n");
	EXCHANGE(&c, "USER ftp", "331 Password");
	EXCHANGE(&c, "PASS secret", "230-Hello\r\n226 is no code here\r\n230-\r\n\r\n230 In");
	return c;
}

static struct conversation met_late(bool client_spoke_last)
{
	struct conversation c = {};

	conversation_miss(&c, !client_spoke_last, 99);
	conversation_miss(&c, client_spoke_last, 99);
	return c;
}

TEST(a_transfer_lasts_from_its_port_to_its_final_reply)
{
	struct conversation c = logged_in();

	EXCHANGE(&c, "TYPE I", "200 Binary");
	assert_pending(&c, "idle");
	assert_kept(&c);
	assert_false(conversation_summary(&c).needs_data_port);
	assert_int_equal(HEAR(&c, "epsv\r\n"), ACTIVITY_WORK);
	assert_pending(&c, "1 open");
	assert_true(conversation_summary(&c).needs_data_port);
	SAY(&c, "229 Extended Passive Mode (|||1025|)\r\n");
	EXCHANGE(&c, "SIZE a", "213 5");
	assert_pending(&c, "idle, in transaction");
	EXCHANGE(&c, "RETR a", "150 Opening");
	assert_pending(&c, "idle, in transaction");
	assert_int_equal(SAY(&c, "226 Done\r\n"), ACTIVITY_WORK);
	assert_pending(&c, "idle");
	assert_may_let_go(&c);
	assert_int_equal(c.parser.line.bytes, 0);
	SAY(&c, "421 Timeout\r\n");
	assert_pending(&c, "idle");
}

TEST(commands_during_a_transfer_are_answered_before_or_after_its_end)
{
	struct conversation before = logged_in(), after, aborted;

	EXCHANGE(&before, "PORT 127,0,0,1,4,1", "200 Port");
	EXCHANGE(&before, "STOR a", "150 Send");
	after = aborted = before;
	assert_int_equal(EXCHANGE(&before, "NOOP", "200 Ok"), ACTIVITY_NONE);
	assert_pending(&before, "idle, in transaction");

	EXCHANGE(&after, "NOOP", "226 Done");
	assert_kept(&after);
	SAY(&after, "200 Ok\r\n");
	assert_may_let_go(&after);

	EXCHANGE(&aborted,
		 "\xff\xf4\xff\xf2"
		 "ABOR",
		 "426 Aborted");
	assert_pending(&aborted, "1 open");
	SAY(&aborted, "226 Closed\r\n");
	assert_may_let_go(&aborted);
}

TEST(a_restart_and_a_rename_wait_for_their_second_half)
{
	struct conversation c = logged_in();

	EXCHANGE(&c, "REST 0", "350 Can do");
	assert_pending(&c, "idle");
	EXCHANGE(&c, "REST 10", "350 Go on");
	assert_pending(&c, "idle, in transaction");
	EXCHANGE(&c, "PASV", PASSIVE);
	EXCHANGE(&c, "RETR a", "550 No");
	assert_may_let_go(&c);
	EXCHANGE(&c, "RNFR a", "350 To what");
	assert_pending(&c, "idle, in transaction");
	EXCHANGE(&c, "RNTO b", "250 Renamed");
	assert_may_let_go(&c);
}

TEST(a_transfer_that_may_have_been_given_up_is_only_presumed)
{
	struct conversation c = logged_in();

	EXCHANGE(&c, "PASV", PASSIVE);
	EXCHANGE(&c, "SIZE a", "550 No");
	assert_pending(&c, "idle, presumed");
	assert_kept(&c);
}

TEST(a_client_that_only_asks_questions_is_let_go_in_the_end)
{
	struct conversation c = logged_in();

	for (int i = 0; i < 8; i++)
		EXCHANGE(&c, "MDTM a", "213 20240101000000");
	assert_may_let_go(&c);
}

TEST(the_switch_to_tls_ends_the_reading_unless_it_is_refused)
{
	struct conversation secured = {}, refused;

	SAY(&secured, "220 Welcome\r\n");
	refused = secured;
	EXCHANGE(&secured, "AUTH TLS", "234 Proceed");
	assert_int_equal(conversation_summary(&secured).protocol, PROTOCOL_ENCRYPTED);
	EXCHANGE(&refused, "AUTH TLS", "530 Log in");
	assert_pending(&refused, "idle");
}

TEST(after_the_switch_to_tls_the_client_speaks_first)
{
	struct conversation c = { .depth = 1 };

	EXCHANGE(&c, "USER ftp", "331 Password");
	EXCHANGE(&c, "PASS secret", "230 In");
	EXCHANGE(&c, "PBSZ 0", "200 OK");
	EXCHANGE(&c, "PROT P", "200 OK");
	assert_pending(&c, "idle");
	assert_kept(&c);
	EXCHANGE(&c, "PASV", PASSIVE);
	assert_pending(&c, "idle, in transaction");
}

TEST(met_in_mid_stream_it_is_let_go_only_after_a_transfer)
{
	struct conversation ending = met_late(false), setting = ending, opening = met_late(true);

	SAY(&ending, "226 Done\r\n");
	assert_may_let_go(&ending);
	EXCHANGE(&setting, "TYPE I", "200 Binary");
	assert_pending(&setting, "idle, presumed");
	SAY(&opening, "150 Opening\r\n");
	assert_pending(&opening, "idle, in transaction");
}

TEST(neither_mail_nor_a_file_on_a_data_connection_is_taken_for_ftp)
{
	struct conversation pop = {}, smtp = {}, upload = {}, download = {};

	SAY(&pop, "+OK Welcome\r\n");
	EXCHANGE(&pop, "USER me", "+OK Password");
	assert_int_not_equal(pop.parser.protocol, PROTOCOL_FTP);
	assert_false(pop.parser.lost_framing);
	SAY(&smtp, "220 Welcome\r\n");
	EXCHANGE(&smtp, "EHLO client", "250 Hello");
	assert_int_not_equal(smtp.parser.protocol, PROTOCOL_FTP);

	HEAR(&upload, "PASV\r\n");
	assert_pending(&upload, "unknown");
	SAY(&download, "a log\r\n");
	SAY(&download, "226 Done\r\n");
	assert_pending(&download, "unknown");
}

TEST(the_transfer_is_followed_however_the_lines_are_cut)
{
	static const struct {
		const char *command, *reply, *pending;
	} steps[] = {
		{ "PASV\r\nTYPE I\r\n", PASSIVE "\r\n200\r\n", "idle, in transaction" },
		{ "REST 100\r\n", "350 Go on\r\n", "idle, in transaction" },
		{ "STOR a long name\r\n", "150-Send\r\n 226 not yet\r\n150 now\r\n",
		  "idle, in transaction" },
		{ "", "226-Done\r\n226 in 1 s\r\n", "idle" },
		{ "PWD\nNOOP\r\n", "257 \"/\"\n200 Ok\r\n", "idle" },
	};
	static struct bytes bytes;
	struct conversation pair[2] = { logged_in(), logged_in() };
	uint64_t seed = 21;

	for (size_t round = 0; round < 1000; round++) {
		size_t at = round % (sizeof(steps) / sizeof(*steps));

		bytes_add(&bytes, steps[at].command, strlen(steps[at].command));
		pass_both_ways(pair, true, &bytes, &seed);
		bytes_add(&bytes, steps[at].reply, strlen(steps[at].reply));
		pass_both_ways(pair, false, &bytes, &seed);
		assert_pending(&pair[1], steps[at].pending);
	}
}

static void listener_add(struct listeners *listeners, __u16 port, __u32 pid, bool takes_one)
{
	struct listener listener = { .found = { .inode = port, .takes_one = takes_one } };

	listener.found.at = endpoint_v4(0, port);
	listener.found.pid = pid;
	vector_append(listeners, listener);
}

static size_t gated_count(struct listeners *listeners, struct entrances *entrances,
			  bool has_transfers)
{
	AUTO(gate_entries_free) struct gate_entries entries = {};

	data_ports_mark(listeners, entrances, has_transfers);
	gate_entries_plan(&entries, listeners, 0, false);
	return entries.count;
}

TEST(a_port_that_is_opened_for_a_transfer_is_not_gated)
{
	AUTO(listeners_free) struct listeners listeners = {};
	struct entrances entrances = {};

	listener_add(&listeners, 21, 1, false);
	listener_add(&listeners, 22, 1, true);
	listener_add(&listeners, 1025, 2, true);
	assert_int_equal(gated_count(&listeners, &entrances, false), 2);
	assert_true(listeners.items[2].is_data_port);

	listener_add(&listeners, 1026, 1, false);
	for (int sample = 0; sample < 2; sample++)
		assert_int_equal(gated_count(&listeners, &entrances, true), 2);
	assert_int_equal(gated_count(&listeners, &entrances, false), 3);
	vector_free(&entrances);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_transfer_lasts_from_its_port_to_its_final_reply),
		cmocka_unit_test(commands_during_a_transfer_are_answered_before_or_after_its_end),
		cmocka_unit_test(a_restart_and_a_rename_wait_for_their_second_half),
		cmocka_unit_test(a_transfer_that_may_have_been_given_up_is_only_presumed),
		cmocka_unit_test(a_client_that_only_asks_questions_is_let_go_in_the_end),
		cmocka_unit_test(the_switch_to_tls_ends_the_reading_unless_it_is_refused),
		cmocka_unit_test(after_the_switch_to_tls_the_client_speaks_first),
		cmocka_unit_test(met_in_mid_stream_it_is_let_go_only_after_a_transfer),
		cmocka_unit_test(neither_mail_nor_a_file_on_a_data_connection_is_taken_for_ftp),
		cmocka_unit_test(the_transfer_is_followed_however_the_lines_are_cut),
		cmocka_unit_test(a_port_that_is_opened_for_a_transfer_is_not_gated),
	};

	return cmocka_run_group_tests_name("ftp", tests, NULL, NULL);
}
