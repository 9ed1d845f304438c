// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <signal.h>

#include "unit.h"

#include "base/escape.h"
#include "base/json.h"
#include "base/signame.h"
#include "base/suggestion.h"

TEST(durations_are_read_as_people_write_them)
{
	static const struct {
		const char *text;
		uint64_t ms;
	} cases[] = {
		{ "30", 30000 },	{ "0", 0 },	     { "500ms", 500 },
		{ "1.5s", 1500 },	{ ".5", 500 },	     { "2min", 120000 },
		{ "1m30s", 90000 },	{ "1m 30s", 90000 }, { "1h", 3600000 },
		{ " 30s\r", 30000 },	{ "30 S", 30000 },   { "0.1s", 100 },
		{ "2 hours", 7200000 }, { "1s500ms", 1500 }, { "010", 10000 },
	};
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(duration_parse(cases[i].text, &ns), 0);
		assert_int_equal(ns, cases[i].ms * MS_NS);
	}
	assert_int_equal(duration_parse("Infinity", &ns), 0);
	assert_int_equal(ns, FOREVER);
}

TEST(doubtful_durations_are_refused)
{
	static const char *const cases[] = { "",      " ",     "s",    "-1",  "+1",   "1e3",
					     "0x10",  "1,5s",  "1h30", "1 2", "1..2", "nan",
					     "5s 5s", "30s1m", "5x",   ".",   "1:30" };
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(duration_parse(cases[i], &ns), -EINVAL);
	assert_int_equal(duration_parse("366d", &ns), -ERANGE);
	assert_int_equal(duration_parse("99999999999999999999999", &ns), -ERANGE);
}

TEST(a_printed_duration_reads_back_within_two_percent)
{
	uint64_t seed = 1, back;

	for (int i = 0; i < 10000; i++) {
		uint64_t ns =
			(3000 + random_below(&seed, 1000ULL << random_below(&seed, 20))) * MS_NS;

		assert_int_equal(duration_parse(duration_string(ns).text, &back), 0);
		assert_in_range(back, ns - ns / 50, ns + ns / 50);
	}
	assert_string_equal(duration_string(7120 * MS_NS).text, "7.1s");
	assert_string_equal(duration_string(59990 * MS_NS).text, "1m00s");
	assert_string_equal(duration_string(40 * MS_NS).text, "40ms");
}

TEST(forever_does_not_wrap)
{
	assert_int_equal(time_after(5, FOREVER), FOREVER);
	assert_int_equal(time_until(FOREVER, 5), FOREVER);
	assert_int_equal(time_until(4, 5), 0);
}

TEST(signals_are_read_by_name_or_number)
{
	assert_int_equal(signal_parse("term"), SIGTERM);
	assert_int_equal(signal_parse("SigQuit"), SIGQUIT);
	assert_int_equal(signal_parse("9"), SIGKILL);
	assert_int_equal(signal_parse("RTMIN+3"), SIGRTMIN + 3);
	for (int number = 1; number <= SIGRTMAX; number++)
		assert_int_equal(signal_parse(signal_name(number).text), number);
	assert_int_equal(signal_parse("0"), -EINVAL);
	assert_int_equal(signal_parse("65"), -EINVAL);
	assert_int_equal(signal_parse("SIG"), -EINVAL);
	assert_int_equal(signal_parse("-15"), -EINVAL);
}

TEST(escaping_keeps_words_and_disarms_the_rest)
{
	AUTO_FREE char *words = text_for_terminal("d\xc3\xa9j\xc3\xa0 \xf0\x9f\x8c\x8a");
	AUTO_FREE char *controls = text_for_terminal("\x1b[2J\n\xc2\x9b\xe2\x80\xae");
	AUTO_FREE char *broken = text_for_json("a\n\xff\xc0\xaf\xed\xa0\x80\xe2\x82");

	assert_string_equal(words, "d\xc3\xa9j\xc3\xa0 \xf0\x9f\x8c\x8a");
	assert_string_equal(controls, "\\x1b[2J\\x0a\\xc2\\x9b\\xe2\\x80\\xae");
	assert_string_equal(broken, "a\n\\xff\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
}

TEST(escaping_any_bytes_leaves_nothing_to_escape)
{
	uint64_t seed = 2;

	for (int i = 0; i < 10000; i++) {
		char bytes[12] = "";

		for (size_t j = 0; j < sizeof(bytes) - 1; j++)
			bytes[j] = (char)random_below(&seed, 256);

		AUTO_FREE char *once = text_for_terminal(bytes);
		AUTO_FREE char *twice = text_for_terminal(once);

		assert_string_equal(once, twice);
		assert_null(strpbrk(once, "\x1b\n\r\x7f\xff"));
	}
}

TEST(no_two_names_get_one_label)
{
	static const char *const pieces[] = { "\\", "x", "ff", "5c", "1b", "\xff", "\x1b", "\\x" };
	AUTO_JSON struct json_object *names = json_new();
	AUTO_FREE char *unit = text_for_label("a\\x2db.service");

	assert_string_equal(unit, "a\\x2db.service");
	for (unsigned int i = 0; i < 1 << 15; i++) {
		struct string name =
			string_format("%s%s%s%s%s", pieces[i & 7], pieces[i >> 3 & 7],
				      pieces[i >> 6 & 7], pieces[i >> 9 & 7], pieces[i >> 12]);
		AUTO_FREE char *label = text_for_label(name.text);

		assert_string_equal(json_text(names, label) ?: name.text, name.text);
		json_object_object_add(names, label, json_object_new_string(name.text));
	}
}

TEST(a_unit_that_systemd_has_spelled_keeps_its_label)
{
	static const char *const pieces[] = { "\\xc3", "\\xa9", "\\xc2", "\\xad",
					      "\xc3",  "\xa9",	"\xc2",	 "\xad" };
	static const char unit[] = "caf\\xc3\\xa9\\x2d\\xe6\\x97\\xa5\\xf0\\x9f\\x8c\\x8a.service";
	AUTO_JSON struct json_object *names = json_new();
	AUTO_FREE char *kept = text_for_label(unit);

	assert_string_equal(kept, unit);
	for (unsigned int i = 0; i < 1 << 12; i++) {
		struct string name = string_format("%s%s%s%s", pieces[i & 7], pieces[i >> 3 & 7],
						   pieces[i >> 6 & 7], pieces[i >> 9]);
		AUTO_FREE char *label = text_for_label(name.text);

		assert_null(json_text(names, label));
		json_object_object_add(names, label, json_object_new_string(name.text));
	}
}

TEST(json_hides_what_a_terminal_would_obey_and_reads_back_the_same)
{
	static const char name[] =
		"\x1b\x7f\xc2\x9b\xd8\x9c\xe2\x80\x8f\xe2\x80\xae\xf3\xa0\x81\x81"
		"\xc3\xa9";
	AUTO_JSON struct json_object *written = json_new();
	AUTO_JSON struct json_object *parsed = NULL;

	json_set_text(written, "a", name);
	assert_string_equal(json_line(written),
			    "{\"a\":\"\\u001b\\u007f\\u009b\\u061c\\u200f\\u202e"
			    "\\udb40\\udc41\xc3\xa9\"}");
	parsed = json_tokener_parse(json_line(written));
	assert_string_equal(json_text(parsed, "a"), name);
}

static struct string question_about(const char *typed)
{
	static const char *const words[] = { "run", "stop", "signal", "signal-to", "TERM" };
	struct suggestion near = { .typed = typed };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		suggestion_offer(&near, words[i]);
	return suggestion_question(&near, "");
}

TEST(swapped_letters_and_abbreviations_are_guessed_and_other_words_are_not)
{
	assert_string_equal(question_about("rnu").text, "did you mean run?");
	assert_string_equal(question_about("trem").text, "did you mean TERM?");
	assert_string_equal(question_about("s").text, "did you mean stop, signal or signal-to?");
	assert_string_equal(question_about("Signal").text, "did you mean signal?");
	assert_string_equal(question_about("show").text, "");
	assert_string_equal(question_about("").text, "");
}

TEST(a_typo_gets_the_nearest_word_and_nonsense_gets_none)
{
	struct suggestion typo = { .typed = "Setle" }, nonsense = { .typed = "x" };

	suggestion_offer(&typo, "self");
	suggestion_offer(&typo, "settle");
	suggestion_offer(&nonsense, "now");
	assert_string_equal(typo.best, "settle");
	assert_null(nonsense.best);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_read_as_people_write_them),
		cmocka_unit_test(doubtful_durations_are_refused),
		cmocka_unit_test(a_printed_duration_reads_back_within_two_percent),
		cmocka_unit_test(forever_does_not_wrap),
		cmocka_unit_test(signals_are_read_by_name_or_number),
		cmocka_unit_test(escaping_keeps_words_and_disarms_the_rest),
		cmocka_unit_test(escaping_any_bytes_leaves_nothing_to_escape),
		cmocka_unit_test(no_two_names_get_one_label),
		cmocka_unit_test(a_unit_that_systemd_has_spelled_keeps_its_label),
		cmocka_unit_test(json_hides_what_a_terminal_would_obey_and_reads_back_the_same),
		cmocka_unit_test(
			swapped_letters_and_abbreviations_are_guessed_and_other_words_are_not),
		cmocka_unit_test(a_typo_gets_the_nearest_word_and_nonsense_gets_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
