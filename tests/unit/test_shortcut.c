// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The shortcut leaves the state, and gives the activity, that the tracker alone would. */
#include "parser_unit.h"

#include "base/text.h"
#include "options/rules.h"
#include "shortcut_unit.h"

#define PICK(list, seed) (list)[random_below(seed, ARRAY_SIZE(list))]
#define REQUEST "GET / HTTP/1.1\r\nHost: a\r\n\r\n"

static struct conversation pair[2];

static void pair_begin(const struct options *options)
{
	pair[0] = (struct conversation){};
	assert_int_equal(rules_build(&pair[0].rules, options), 0);
	pair[1] = pair[0];
}

/* Returns whether the shortcut took it. */
static bool pair_pass(bool from_client, const char *segment)
{
	unsigned int taken = 0;

	assert_true(shortcut_agrees(pair, from_client, segment, strlen(segment), &taken));
	return taken;
}

TEST(what_common_clients_and_servers_send_takes_the_shortcut)
{
	struct string browser = string_format(
		"GET /shop/cart?item=%070d HTTP/1.1\r\nHost: shop.example\r\n"
		"Connection: keep-alive\r\nsec-ch-ua-mobile: ?0\r\nUpgrade-Insecure-Requests: 1\r\n"
		"User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 "
		"Chrome/131.0.0.0\r\n"
		"Accept: text/html,*/*;q=0.8\r\nSec-Fetch-Site: none\r\nSec-Fetch-Mode: "
		"navigate\r\n"
		"Accept-Encoding: gzip\r\nCookie: id=%0100d\r\n\r\n",
		0, 0);
	const char *const exchanges[][4] = {
		{ browser.text, NULL,
		  "HTTP/1.1 200 OK\r\nServer: nginx\r\nDate: Sat, 26 Dec 2026 12:34:56 GMT\r\n"
		  "Content-Type: text/html\r\nContent-Length: 5\r\nConnection: "
		  "keep-alive\r\n\r\nab",
		  "cde" },
		{ "POST /a HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n",
		  "{}",
		  "HTTP/1.1 201 Created\r\nTransfer-Encoding: "
		  "chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n" },
		{ "GET / HTTP/1.0\r\nConnection: Keep-Alive\r\nUser-Agent: ApacheBench/2.3\r\n\r\n",
		  NULL, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n",
		  "A\r\n0123456789\r\n0\r\n\r\n" },
		{ "DELETE /a/1 HTTP/1.1\r\nConnection: close\r\n\r\n", NULL,
		  "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n" },
	};

	pair_begin(&(struct options){});
	for (size_t i = 0; i < ARRAY_SIZE(exchanges); i++) {
		for (int part = 0; part < 4; part++)
			assert_true(!exchanges[i][part] || pair_pass(part < 2, exchanges[i][part]));
		assert_pending(&pair[1], "idle");
	}
	assert_int_equal(pair[1].parser.replies, ARRAY_SIZE(exchanges));
}

TEST(a_request_that_a_rule_may_ignore_is_left_to_the_tracker)
{
	struct options options = { .listed = { { OPTION_IGNORE_PATH, "/" } }, .listed_count = 1 };

	pair_begin(&(struct options){});
	assert_false(pair_pass(true, "GET / HTTP/1.1\r\nUser-Agent: kube-probe/1.34\r\n\r\n"));
	assert_pending(&pair[1], "idle");
	pair_begin(&options);
	assert_false(pair_pass(true, REQUEST));
	assert_true(pair_pass(false, "HTTP/1.1 204 No Content\r\n\r\n"));
	assert_int_equal(pair[1].parser.replies, 0);
}

TEST(a_chunk_is_left_to_the_tracker_while_the_other_direction_runs)
{
	pair_begin(&(struct options){});
	assert_true(pair_pass(true, REQUEST));
	pair[0].parser.running = pair[1].parser.running = RUNNING_CLIENT;
	assert_false(pair_pass(false, "HTTP/1.1 204 No Content\r\n\r\n"));
	assert_pending(&pair[1], "idle");
}

/* Now and then a byte is added or replaced. */
static void text_add(struct bytes *bytes, const char *text, uint64_t *seed)
{
	static const char strays[] = " \t\r\n:;,?#/0Aa\x7f\xff";
	size_t at = random_below(seed, strlen(text));

	bytes_add(bytes, text, at);
	if (!random_below(seed, 40)) {
		bytes_add(bytes, &PICK(strays, seed), 1);
		at += random_below(seed, 2);
	}
	bytes_add(bytes, text + at, strlen(text) - at);
}

/* Its length is near one at which the shortcut changes its way of reading. */
static void filler_add(struct bytes *bytes, uint64_t *seed)
{
	static const int limits[] = { 12, SHORT_LINE_BYTES, 80, PATH_BYTES_MAX,
				      EXCERPT_BYTES - 30 };

	for (int left = PICK(limits, seed) - (int)random_below(seed, 40); left > 0; left--)
		bytes_add(bytes, "x", 1);
}

static void start_line_add(struct bytes *bytes, bool from_client, uint64_t *seed)
{
	static const char *const methods[] = { "GET /",	  "GET /",    "POST /", "PUT /a",
					       "PATCH /", "DELETE /", "HEAD /", "CONNECT " };
	static const char *const path_ends[] = { "/", "a", "?", ";b?c", "#" };
	static const char *const statuses[] = { "200 OK", "200 OK", "200",	    "404 Not Found",
						"204 ",	  "304 x",  "100 Continue", "101 x" };

	if (!from_client) {
		text_add(bytes, random_below(seed, 20) ? "HTTP/1.1 " : "HTTP/1.0 ", seed);
		text_add(bytes, PICK(statuses, seed), seed);
		text_add(bytes, "\r\n", seed);
		return;
	}
	text_add(bytes, PICK(methods, seed), seed);
	for (uint64_t left = random_below(seed, 3); left; left--) {
		text_add(bytes, PICK(path_ends, seed), seed);
		if (!random_below(seed, 4))
			filler_add(bytes, seed);
	}
	text_add(bytes, random_below(seed, 5) ? " HTTP/1.1\r\n" : " HTTP/1.0\r\n", seed);
}

static void message_add(struct bytes *bytes, bool from_client, uint64_t *seed)
{
	static const char *const fields[] = {
		"Host: a",
		"Connection: keep-alive",
		"CONNECTION: Close",
		"Date: Sat, 26 Dec 2026 12:34:56 GMT",
		"Cookie: ",
		"Content-Type: application/json",
		"User-Agent: curl/8",
		"Accept: */*",
	};
	static const char *const rare_fields[] = {
		"Content-Type: text/event-stream",
		"Content-Type: application/x-ndjson",
		"User-Agent: kube-probe/1.34",
		"Upgrade: websocket",
		"Content-Length: 1",
	};
	static const char *const endings[] = {
		"\r\n",
		"Content-Length: 0\r\n\r\n",
		"content-length: 12\r\n\r\nHTTP/1.1 200",
		"Content-Length: 5\r\n\r\nGET /",
		"Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		"Transfer-Encoding: chunked\r\n\r\n0a\r\n0123456789\r\n0\r\n\r\n",
		"Transfer-Encoding: chunked\r\n\r\n1;a\r\nx\r\n1\r\nx\r\n1\r\nx\r\n0\r\nA: "
		"b\r\n\r\n",
	};

	start_line_add(bytes, from_client, seed);
	for (uint64_t left = random_below(seed, random_below(seed, 30) ? 5 : 60); left; left--) {
		text_add(bytes,
			 random_below(seed, 15) ? PICK(fields, seed) : PICK(rare_fields, seed),
			 seed);
		if (!random_below(seed, 12))
			filler_add(bytes, seed);
		text_add(bytes, "\r\n", seed);
	}
	text_add(bytes, PICK(endings, seed), seed);
}

/* Passes some of the bytes, or all, and keeps the rest. Now and then a segment is missed or early.
 */
static void segment_pass(struct bytes *bytes, bool from_client, uint64_t *seed, unsigned int *taken)
{
	size_t count = random_below(seed, 4) ? bytes->count : 1 + random_below(seed, bytes->count);

	if (from_client && !random_below(seed, 60)) {
		pair[0].early_bytes = pair[1].early_bytes = 1 + random_below(seed, 8);
		assert_true(shortcut_agrees(pair, true, bytes->at, count, taken));
		pair[0].early_bytes = pair[1].early_bytes = 0;
	}
	if (random_below(seed, 60)) {
		assert_true(shortcut_agrees(pair, from_client, bytes->at, count, taken));
	} else {
		conversation_miss(&pair[0], from_client, count);
		conversation_miss(&pair[1], from_client, count);
	}
	bytes->count -= count;
	memmove(bytes->at, bytes->at + count, bytes->count);
}

TEST(no_conversation_can_tell_the_shortcut_from_the_tracker)
{
	static struct bytes unsent[2];
	unsigned int taken = 0;
	uint64_t seed = 17;

	for (int round = 0; round < 4000; round++) {
		pair_begin(&(struct options){ .no_default_ignores = round % 8 == 0 });
		unsent[0].count = unsent[1].count = 0;
		for (int turn = 0; turn < 6; turn++) {
			bool from_client = (turn % 2 == 0) != !random_below(&seed, 20);

			do
				message_add(&unsent[from_client], from_client, &seed);
			while (!random_below(&seed, 12));
			do
				segment_pass(&unsent[from_client], from_client, &seed, &taken);
			while (unsent[from_client].count && random_below(&seed, 8));
		}
	}
	assert_true(taken > 2000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_common_clients_and_servers_send_takes_the_shortcut),
		cmocka_unit_test(a_request_that_a_rule_may_ignore_is_left_to_the_tracker),
		cmocka_unit_test(a_chunk_is_left_to_the_tracker_while_the_other_direction_runs),
		cmocka_unit_test(no_conversation_can_tell_the_shortcut_from_the_tracker),
	};

	return cmocka_run_group_tests_name("shortcut", tests, NULL, NULL);
}
