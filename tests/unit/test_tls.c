// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "parser_unit.h"

enum { CHANGE_CIPHER = 20, HANDSHAKE = 22, DATA = 23 };

#define CLIENT true
#define SERVICE false

struct flight {
	bool from_client;
	int records[7][2]; /* type and length */
	const char *pending; /* afterwards */
};

/* clang-format off */
#define HELLO { CLIENT, { { HANDSHAKE, 512 } }, "idle" }
#define SERVICE_1_3 { HANDSHAKE, 122 }, { CHANGE_CIPHER, 1 }, { DATA, 23 }, { DATA, 800 }, { DATA, 96 }, { DATA, 69 }
#define FINISHED { CHANGE_CIPHER, 1 }, { DATA, 69 }
#define ASKED { CLIENT, { FINISHED, { DATA, 100 } }, "1 open" }
#define ANSWERED { SERVICE, { { DATA, 180 } }, "unknown" }

static const struct flight openings[][7] = {
	/* OpenSSL, with its tickets before the request and after it. */
	{ HELLO, { SERVICE, { SERVICE_1_3 }, "idle" }, { CLIENT, { FINISHED }, "idle" },
	  { SERVICE, { { DATA, 282 } }, "idle" }, { CLIENT, { { DATA, 100 } }, "1 open" },
	  { SERVICE, { { DATA, 282 } }, "1 open" }, ANSWERED },
	{ HELLO, { SERVICE, { SERVICE_1_3 }, "idle" }, ASKED,
	  { SERVICE, { { DATA, 282 }, { DATA, 282 } }, "1 open" }, ANSWERED },
	/* One record that could be either. */
	{ HELLO, { SERVICE, { SERVICE_1_3 }, "idle" }, ASKED,
	  { SERVICE, { { DATA, 282 } }, "idle, presumed" }, ANSWERED },
	{ HELLO, { SERVICE, { SERVICE_1_3 }, "idle" }, ASKED, { SERVICE, { { DATA, 180 } }, "idle, presumed" },
	  { CLIENT, { { DATA, 100 } }, "1 open" }, ANSWERED },
	/* Go. */
	{ HELLO, { SERVICE, { SERVICE_1_3, { DATA, 147 } }, "idle" }, ASKED, ANSWERED },
	/* A second hello, and a client certificate. */
	{ HELLO, { SERVICE, { { HANDSHAKE, 88 } }, "idle" },
	  { CLIENT, { { CHANGE_CIPHER, 1 }, { HANDSHAKE, 512 } }, "idle" },
	  { SERVICE, { SERVICE_1_3 }, "idle" },
	  { CLIENT, { { DATA, 900 }, { DATA, 281 }, { DATA, 69 } }, "idle" } },
	/* TLS 1.2, resumed. */
	{ HELLO, { SERVICE, { { HANDSHAKE, 90 }, { CHANGE_CIPHER, 1 }, { HANDSHAKE, 40 } }, "idle" },
	  { CLIENT, { { CHANGE_CIPHER, 1 }, { HANDSHAKE, 40 } }, "idle" },
	  { CLIENT, { { DATA, 69 } }, "1 open" }, ANSWERED },
	/* TLS 1.2, where the service greets its client. */
	{ HELLO, { SERVICE, { { HANDSHAKE, 90 } }, "idle" },
	  { CLIENT, { { HANDSHAKE, 37 }, { CHANGE_CIPHER, 1 }, { HANDSHAKE, 40 } }, "idle" },
	  { SERVICE, { { CHANGE_CIPHER, 1 }, { HANDSHAKE, 40 }, { DATA, 64 } }, "idle" },
	  { CLIENT, { { DATA, 100 } }, "1 open" }, ANSWERED },
	/* Early data. */
	{ { CLIENT, { { HANDSHAKE, 512 }, { DATA, 100 } }, "unknown" } },
};
/* clang-format on */

TEST(each_opening_is_read_rightly_however_it_is_split)
{
	static struct bytes bytes;
	uint64_t seed = 3;

	for (size_t round = 0; round < 50 * ARRAY_SIZE(openings); round++) {
		const struct flight *flights = openings[round % ARRAY_SIZE(openings)];
		struct conversation pair[2] = {};

		for (size_t i = 0; i < ARRAY_SIZE(*openings) && flights[i].pending; i++) {
			for (size_t j = 0; j < ARRAY_SIZE(flights->records); j++) {
				int type = flights[i].records[j][0],
				    length = flights[i].records[j][1];

				if (type)
					bytes_add(&bytes,
						  (__u8[]){ type, 3, 3, length >> 8, length }, 5);
				while (length--)
					bytes_add(&bytes, "\x17", 1);
			}
			pass_both_ways(pair, flights[i].from_client, &bytes, &seed);
			assert_pending(&pair[1], flights[i].pending);
		}
	}
}

static void record_pass(struct conversation *c, bool from_client, __u8 type, __u8 length)
{
	conversation_pass(c, from_client, (__u8[260]){ type, 3, 3, 0, length }, 5 + length);
}

TEST(a_lone_record_is_the_reply_if_a_ticket_would_have_come_sooner)
{
	for (int late = 0; late < 2; late++) {
		struct conversation c = {};

		record_pass(&c, CLIENT, HANDSHAKE, 200);
		record_pass(&c, SERVICE, DATA, 69);
		record_pass(&c, CLIENT, DATA, 69);
		c.now_ns += late ? 0 : 100 * MS_NS;
		record_pass(&c, CLIENT, DATA, 47);
		c.now_ns += late ? 2 * SECOND_NS : 0;
		record_pass(&c, SERVICE, DATA, 118);
		assert_pending(&c, "unknown");
	}
}

TEST(a_handshake_weighs_nothing_and_other_bytes_are_no_handshake)
{
	struct conversation tls = {}, other = {};

	assert_int_equal(HEAR(&tls, "\x16\3\1\0\2hi"), ACTIVITY_NONE);
	assert_int_equal(SAY(&tls, "\x16\3\3\0\2hi"), ACTIVITY_NONE);
	assert_int_equal(HEAR(&other, "\x16 hello"), ACTIVITY_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_opening_is_read_rightly_however_it_is_split),
		cmocka_unit_test(a_lone_record_is_the_reply_if_a_ticket_would_have_come_sooner),
		cmocka_unit_test(a_handshake_weighs_nothing_and_other_bytes_are_no_handshake),
	};

	return cmocka_run_group_tests_name("tls", tests, NULL, NULL);
}
