// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a dry run advises, and what it says is exact or a guess. */
#include "unit.h"

#include "report/certainty.h"

#define PORT 443

static const struct options usual = { .verb = VERB_STOP, .timeout_ns = 30 * SECOND_NS };

static const struct found_work quiet_in_tls = { .kind = WORK_UNVERIFIED,
						.protocol = PROTOCOL_ENCRYPTED };
static const struct found_work silent = { .kind = WORK_UNVERIFIED, .is_silent = true };

/* The target has one port, with one connection that is like `work`. */
static struct forecast forecast_of(const struct options *options, struct found_work work)
{
	struct forecast forecast = { .report.options = options };

	vector_append(&forecast.ports, ((struct port_forecast){ .port = PORT }));
	work.local.port = PORT;
	work.peer.port = 50000;
	forecast_note_work(&forecast, &work);
	return forecast;
}

static struct found_work request_aged(uint64_t age_ns)
{
	return (struct found_work){ .age_ns = age_ns,
				    .protocol = PROTOCOL_HTTP1,
				    .is_exact = true };
}

static bool sentences_have(const struct sentences *sentences, const char *part)
{
	vector_each(sentence, sentences)
		if (strstr(sentence->text, part))
			return true;
	return false;
}

static bool advises(const struct forecast *forecast, const char *part)
{
	AUTO(sentences_free) struct sentences advice = advice_choose(forecast);

	return sentences_have(&advice, part);
}

static bool guesses(const struct forecast *forecast, const char *part)
{
	AUTO(certainty_free) struct certainty certainty = certainty_describe(forecast);

	return sentences_have(&certainty.guessed, part);
}

TEST(quick_requests_that_are_read_need_no_advice_and_no_guess)
{
	AUTO(forecast_free) struct forecast forecast = forecast_of(&usual, request_aged(SECOND_NS));

	assert_false(advises(&forecast, ""));
	assert_false(guesses(&forecast, ""));
}

TEST(a_request_at_half_the_timeout_asks_for_a_longer_one)
{
	struct options options = usual;
	AUTO(forecast_free)
	struct forecast forecast = forecast_of(&options, request_aged(15 * SECOND_NS));

	assert_true(advises(&forecast, "longer --timeout"));
	options.timeout_ns = FOREVER;
	assert_false(advises(&forecast, ""));
}

TEST(an_old_stream_or_an_idle_connection_does_not)
{
	struct found_work work = { .kind = WORK_STREAM, .age_ns = 3600 * SECOND_NS };
	AUTO(forecast_free) struct forecast forecast = forecast_of(&usual, work);

	work.kind = WORK_UNVERIFIED;
	forecast_note_work(&forecast, &work);
	assert_false(advises(&forecast, "--timeout"));
	forecast.report.options = &(struct options){ .verb = VERB_STOP, .timeout_ns = 0 };
	assert_false(advises(&forecast, "--timeout"));
}

TEST(older_connections_ask_for_serve_unless_it_runs)
{
	AUTO(forecast_free) struct forecast forecast = forecast_of(&usual, silent);

	assert_true(advises(&forecast, "ebbtide serve"));
	forecast.has_resident = true;
	assert_false(advises(&forecast, ""));
	assert_false(guesses(&forecast, "began before"));
	forecast.unverified = 1;
	assert_true(guesses(&forecast, "1 connection began before"));
}

TEST(announcing_in_tls_is_advised_only_where_it_can_work)
{
	struct options options = usual;
	AUTO(forecast_free) struct forecast forecast = forecast_of(&options, quiet_in_tls);

	forecast.replies = 10;
	assert_false(advises(&forecast, "--tls announce"));
	forecast.can_announce_in_tls = true;
	assert_true(advises(&forecast, "--tls announce"));

	options.no_announce = true;
	assert_false(advises(&forecast, "--tls announce"));
	options.no_announce = false;
	forecast.leaves_work_to_program = true;
	assert_false(advises(&forecast, "--tls announce"));
	forecast.leaves_work_to_program = false;
	forecast.ports.items->protocols = 1U << PROTOCOL_POSTGRES;
	assert_false(advises(&forecast, "--tls announce"));
}

/* Each of the other options can lose work: a protocol's name, say, cuts an SFTP upload. */
static void assert_safe(const char *sentence)
{
	static const char *const safe[] = { "longer --timeout",	  "leave --now out",
					    "add --tls announce", "Leave out --tls off",
					    "`ebbtide serve`",	  "with --busy-file" };
	static const char *const unsafe[] = {
		"--protocol", "--consumer",   "--ignore", "--signal",
		"--settle",   "--kill-after", "--gate",	  "--profile"
	};
	bool is_known = false;

	for (size_t i = 0; i < ARRAY_SIZE(safe); i++)
		is_known |= strstr(sentence, safe[i]) != NULL;
	for (size_t i = 0; i < ARRAY_SIZE(unsafe); i++)
		assert_null(strstr(sentence, unsafe[i]));
	assert_true(is_known && text_ends_with(sentence, "."));
}

TEST(no_situation_gets_advice_that_could_lose_work)
{
	uint64_t seed = 1;
	size_t given = 0;

	for (int round = 0; round < 5000; round++) {
		struct options options = { .timeout_ns = (1 + random_below(&seed, 60)) * SECOND_NS,
					   .now = !random_below(&seed, 4),
					   .tls = random_below(&seed, TLS_MODES) };
		struct found_work work = { .kind = random_below(&seed, WORK_KINDS),
					   .protocol = random_below(&seed, PROTOCOLS),
					   .age_ns = random_below(&seed, 60) * SECOND_NS,
					   .is_in_tls = random_below(&seed, 2),
					   .is_silent = random_below(&seed, 2) };
		AUTO(forecast_free) struct forecast forecast = forecast_of(&options, work);
		AUTO(sentences_free) struct sentences advice = {};

		forecast.replies = random_below(&seed, 2);
		forecast.worker = random_below(&seed, WORKER_NAMED + 1);
		forecast.can_announce_in_tls = random_below(&seed, 2);
		forecast.report.seen.tls.state = random_below(&seed, TLS_STATES);
		advice = advice_choose(&forecast);
		vector_each(sentence, &advice)
			assert_safe(sentence->text);
		given += advice.count;
	}
	assert_true(given > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quick_requests_that_are_read_need_no_advice_and_no_guess),
		cmocka_unit_test(a_request_at_half_the_timeout_asks_for_a_longer_one),
		cmocka_unit_test(an_old_stream_or_an_idle_connection_does_not),
		cmocka_unit_test(older_connections_ask_for_serve_unless_it_runs),
		cmocka_unit_test(announcing_in_tls_is_advised_only_where_it_can_work),
		cmocka_unit_test(no_situation_gets_advice_that_could_lose_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
