// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Requests that were read under one set of rules, and are judged again under another. */
#include "parser_unit.h"

#include "options/rules.h"
#include "proto/http1/review.h"

#define GET(target) "GET " target " HTTP/1.1\r\nHost: a\r\n\r\n"
#define GET_BY(agent) "GET / HTTP/1.1\r\nUser-Agent: " agent "\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
#define HALF_OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\no"
#define SWITCH "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"
#define TEN "/123456789"
#define SEVENTY TEN TEN TEN TEN TEN TEN TEN

/* Puts rules in force that have only this option, or none if `text` is NULL, and takes a sample. */
static enum review rule(struct conversation *c, enum option_id id, const char *text)
{
	struct options options = {};

	if (text)
		assert_int_equal(options_set(&options, id, text), 0);
	assert_int_equal(rules_build(&c->rules, &options), 0);
	return requests_review(&c->parser, &c->rules, false);
}

#define IGNORE_PATH(c, path) rule(c, OPTION_IGNORE_PATH, path)
#define IGNORE_AGENT(c, agent) rule(c, OPTION_IGNORE_AGENT, agent)
#define IGNORE_NOTHING(c) IGNORE_PATH(c, NULL)

TEST(a_kept_line_matches_only_where_the_whole_request_would_have)
{
	static const struct {
		const char *target, *pattern;
		bool is_ignored;
	} cases[] = {
		{ "/poll", "/poll", true },
		{ "/poll?since=1", "/poll", true },
		{ "/poll/1", "/poll/*", true },
		{ "/poll;v=1", "/poll*", true },
		{ "/polls", "/poll", false },
		{ "/a/poll", "/poll", false },
		{ "/poll;v=1", "/poll", false },
		{ "/poll#a", "/poll", false },
		{ "http://a/poll", "/*", false },
		{ SEVENTY "/ab", SEVENTY "/ab", true },
		{ SEVENTY "/abcdef", SEVENTY "/abc", false },
		{ SEVENTY "/abcdef", SEVENTY "/a*", true },
		{ SEVENTY "/abcdef", SEVENTY "/abcx*", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct string request = string_format(GET("%s"), cases[i].target);
		struct conversation c = {};

		conversation_pass(&c, true, request.text, strlen(request.text));
		IGNORE_PATH(&c, cases[i].pattern);
		assert_pending(&c, cases[i].is_ignored ? "idle" : "1 open");
		IGNORE_NOTHING(&c);
		assert_pending(&c, "1 open");
		SAY(&c, OK);
		assert_pending(&c, "idle");
	}
}

TEST(a_match_stands_only_while_its_patterns_do)
{
	struct conversation c = {};

	IGNORE_AGENT(&c, "Robot");
	HEAR(&c, GET_BY("a Robot"));
	IGNORE_AGENT(&c, "Robot");
	assert_pending(&c, "idle");
	IGNORE_NOTHING(&c);
	assert_pending(&c, "1 open");
	IGNORE_AGENT(&c, "Robot");
	assert_pending(&c, "idle");
	SAY(&c, OK);

	IGNORE_NOTHING(&c);
	HEAR(&c, GET_BY("kube-probe/1.34"));
	IGNORE_PATH(&c, "/other");
	assert_pending(&c, "idle");
}

TEST(a_response_or_an_upload_under_way_changes_sides)
{
	struct conversation c = {};

	HEAR(&c, "POST /a HTTP/1.1\r\nContent-Length: 3\r\n\r\n1");
	IGNORE_PATH(&c, "/a");
	assert_int_equal(HEAR(&c, "2"), ACTIVITY_NONE);
	IGNORE_NOTHING(&c);
	assert_int_equal(HEAR(&c, "3"), ACTIVITY_WORK);

	SAY(&c, HALF_OK);
	assert_int_equal(IGNORE_PATH(&c, "/a"), REVIEW_RESPONSE_IS_IGNORED);
	assert_pending(&c, "idle");
	IGNORE_NOTHING(&c);
	assert_pending(&c, "idle, responding");
	assert_int_equal(SAY(&c, "k"), ACTIVITY_WORK);
	assert_pending(&c, "idle");
}

TEST(a_head_that_is_still_arriving_loses_its_match)
{
	struct conversation c = {};

	IGNORE_PATH(&c, "/a");
	HEAR(&c, "GET /a HTTP/1.1\r\n");
	assert_pending(&c, "idle");
	IGNORE_NOTHING(&c);
	HEAR(&c, "\r\n");
	assert_pending(&c, "1 open");
}

TEST(in_a_pipeline_only_the_latest_request_is_known_by_its_line)
{
	struct conversation c = {};

	IGNORE_PATH(&c, "/a");
	HEAR(&c, GET("/a") GET("/b") GET("/a") GET("/b"));
	IGNORE_PATH(&c, "/a");
	assert_pending(&c, "2 open");
	IGNORE_NOTHING(&c);
	assert_pending(&c, "4 open");
	IGNORE_PATH(&c, "/b");
	assert_pending(&c, "3 open");
	SAY(&c, OK OK OK);
	assert_pending(&c, "idle");
	SAY(&c, OK);
	HEAR(&c, GET("/c"));
	assert_pending(&c, "1 open");
}

TEST(an_upgraded_connection_is_judged_by_the_request_that_began_it)
{
	struct conversation c = {}, ignored = {};

	HEAR(&c, GET("/ws"));
	SAY(&c, SWITCH);
	assert_int_equal(IGNORE_PATH(&c, "/ws"), REVIEW_CONNECTION_IS_IGNORED);
	assert_int_equal(IGNORE_PATH(&c, "/other"), REVIEW_UNCHANGED);

	IGNORE_AGENT(&ignored, "Robot");
	HEAR(&ignored, GET_BY("Robot"));
	SAY(&ignored, SWITCH);
	assert_int_equal(IGNORE_AGENT(&ignored, "Robot"), REVIEW_CONNECTION_IS_IGNORED);
	assert_int_equal(IGNORE_NOTHING(&ignored), REVIEW_STREAM_IS_WORK);
	assert_int_equal(SAY(&ignored, "\x81\x01."), ACTIVITY_STREAM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_kept_line_matches_only_where_the_whole_request_would_have),
		cmocka_unit_test(a_match_stands_only_while_its_patterns_do),
		cmocka_unit_test(a_response_or_an_upload_under_way_changes_sides),
		cmocka_unit_test(a_head_that_is_still_arriving_loses_its_match),
		cmocka_unit_test(in_a_pipeline_only_the_latest_request_is_known_by_its_line),
		cmocka_unit_test(an_upgraded_connection_is_judged_by_the_request_that_began_it),
	};

	return cmocka_run_group_tests_name("http1 review", tests, NULL, NULL);
}
