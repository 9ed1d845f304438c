// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include "base/explain.h"
#include "base/topics.h"
#include "options/settings.h"
#include "policy/reasons.h"

#define SUBJECT "/web"
#define START_NS (100 * SECOND_NS)
#define GAP_NS (100 * MS_NS)

struct listener {
	size_t lines;
	struct string latest;
};

static void on_line(void *context, const char *line)
{
	struct listener *listener = context;

	listener->lines++;
	listener->latest = string_format("%s", line);
}

/* A round with one remark, or with none if `text` is NULL. */
static void round_make(struct topics *topics, int sample, const char *topic, const char *text)
{
	assert_true(topics_begin(topics, SUBJECT, START_NS + sample * GAP_NS));
	if (text)
		topics_remark(topics, &(struct remark){ topic, text, .parting = "closed",
							.is_one_of_many = true });
	topics_end(topics);
}

TEST(a_line_goes_only_to_those_who_listen_to_its_subject)
{
	struct listener web = {}, db = {};
	int evaluated = 0;

	explain_subscribe(SUBJECT, on_line, &web);
	explain_subscribe("/db", on_line, &db);
	explain(SUBJECT, "%d", ++evaluated);
	explain_unsubscribe(&web);
	explain(SUBJECT, "%d", ++evaluated);
	explain_unsubscribe(&db);
	assert_string_equal(web.latest.text, "/web: 1");
	assert_int_equal(db.lines, 0);
	assert_int_equal(evaluated, 1);
}

TEST(only_news_is_said_unless_the_listener_is_new)
{
	AUTO(topics_free) struct topics topics = {};
	struct listener first = {}, second = {};

	explain_subscribe(SUBJECT, on_line, &first);
	for (int sample = 0; sample < 50; sample++)
		round_make(&topics, sample, "a", "busy");
	assert_int_equal(first.lines, 1);
	explain_subscribe(SUBJECT, on_line, &second);
	round_make(&topics, 50, "a", "busy");
	assert_string_equal(second.latest.text, "/web: a: busy");
	for (int sample = 51; sample < 100; sample++)
		round_make(&topics, sample, "a", NULL);
	assert_string_equal(second.latest.text, "/web: a: closed");
	assert_int_equal(second.lines, 2);
	assert_int_equal(topics.known.count, 0);
	explain_unsubscribe(&first);
	explain_unsubscribe(&second);
}

TEST(a_topic_that_keeps_changing_falls_silent_until_an_answer_lasts)
{
	AUTO(topics_free) struct topics topics = {};
	struct listener listener = {};

	explain_subscribe(SUBJECT, on_line, &listener);
	for (int sample = 0; sample < 1000; sample++)
		round_make(&topics, sample, "a", sample % 2 ? "busy" : "idle");
	assert_in_range(listener.lines, 2, 10);
	assert_contains(listener.latest.text, "only if they last");
	for (int sample = 1000; sample <= 1010; sample++)
		round_make(&topics, sample, "a", "stuck");
	assert_string_equal(listener.latest.text, "/web: a: stuck");
	explain_unsubscribe(&listener);
}

TEST(topics_that_come_and_go_are_bounded_in_lines_and_in_memory)
{
	AUTO(topics_free) struct topics topics = {};
	struct listener listener = {};

	explain_subscribe(SUBJECT, on_line, &listener);
	for (int each = 0; each < 50000; each++)
		round_make(&topics, each / 500, string_format("%d", each).text, "busy");
	assert_in_range(listener.lines, RATE_BURST, 300);
	assert_in_range(topics.known.count, 0, 300);
	explain_unsubscribe(&listener);
}

TEST(a_path_keeps_only_its_first_plain_word)
{
	assert_string_equal(path_masked("/").text, "/");
	assert_string_equal(path_masked("/api/v2/users/42/").text, "/api/v2/users/42/");
	assert_string_equal(path_masked("/bot1234:AAE/send").text, "/*/*");
	assert_string_equal(path_masked("/users/ann.smith").text, "/users/*");
	assert_string_equal(path_masked("/users/ann@example.com").text, "/users/*");
	assert_string_equal(path_masked("http://ann:pass@host/a").text, "*//*/a");
}

TEST(each_reason_says_first_whether_the_connection_counts)
{
	for (int reason = 0; reason < CONN_REASONS; reason++)
		assert_true(text_starts_with(conn_reason_text(reason), reason < REASON_REQUEST ?
									       "does not count" :
									       "counts"));
}

TEST(settings_have_their_defaults_and_no_reason)
{
	struct options options = { .verb = VERB_WAIT };
	AUTO_FREE char *text = NULL;

	assert_int_equal(options_set(&options, OPTION_REASON, "private"), 0);
	assert_int_equal(options_set(&options, OPTION_TIMEOUT, "infinity"), 0);
	assert_int_equal(options_set(&options, OPTION_IGNORE_PORT, "9090"), 0);
	assert_int_equal(options_complete(&options), 0);
	text = options_settings(&options);
	assert_contains(text, "wait --timeout=infinity --on-timeout=abort --gate=open --settle=2s");
	assert_contains(text, " --ignore-port=9090");
	assert_null(strstr(text, "private"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_line_goes_only_to_those_who_listen_to_its_subject),
		cmocka_unit_test(only_news_is_said_unless_the_listener_is_new),
		cmocka_unit_test(a_topic_that_keeps_changing_falls_silent_until_an_answer_lasts),
		cmocka_unit_test(topics_that_come_and_go_are_bounded_in_lines_and_in_memory),
		cmocka_unit_test(a_path_keeps_only_its_first_plain_word),
		cmocka_unit_test(each_reason_says_first_whether_the_connection_counts),
		cmocka_unit_test(settings_have_their_defaults_and_no_reason),
	};

	return cmocka_run_group_tests_name("explain", tests, NULL, NULL);
}
