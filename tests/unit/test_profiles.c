// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The format of a profile, how one is chosen, and what a stop may take from it. */
#include "unit.h"

#include <signal.h>
#include <sys/stat.h>

#include "abi/protocols.h"
#include "join/request.h"
#include "options/hook.h"
#include "options/rules.h"
#include "profile/handler.h"
#include "profile/named.h"
#include "profile/stop.h"

#define CATCHES(signal) (1ULL << ((signal)-1))

/* The command line is a literal, with the NULs between its words. */
#define PROCESS(executable, comm, line) \
	((struct program){ executable, comm, line, sizeof(line), CATCHES(SIGTERM) })

static int text_parse(struct profile **profile, const char *text)
{
	return profile_parse(profile, &(struct profile_file){ "/a/p.yaml", text, strlen(text) });
}

static struct profile *profile_from(const char *text)
{
	struct profile *profile = NULL;

	if (text_parse(&profile, text))
		assert_string_equal(failure_text(), text);
	return profile;
}

/* The options are pairs of a name and a value, and end with NULL. */
static struct options options_from(enum verb verb, const char *const *pairs)
{
	struct options options = { .verb = verb };

	for (; *pairs; pairs += 2)
		assert_int_equal(options_set(&options, option_find(pairs[0]), pairs[1]), 0);
	assert_int_equal(options_complete(&options), 0);
	return options;
}

#define GIVEN(verb, ...) options_from(VERB_##verb, (const char *[]){ __VA_ARGS__, NULL })
#define PLAIN(verb) GIVEN(verb, NULL)

TEST(the_released_format_means_what_it_did)
{
	AUTO_FCLOSE FILE *file = fopen("tests/e2e/released/profile-1.yaml", "r");
	AUTO(profile_free) struct profile *profile = NULL;
	char text[4096] = "";
	struct options filled, given = PLAIN(STOP);

	assert_true(file && fread(text, 1, sizeof(text) - 1, file));
	profile = profile_from(text);
	filled = profile_fill_options(profile, &given);
	assert_string_equal(profile->summary, "the shop's store");
	assert_string_equal(profile->programs.items[1], "store-*");
	assert_string_equal(profile->arguments.items[0], "serve");
	assert_string_equal(profile->helpers.items[0], "store-agent");
	assert_int_equal(profile->catches, SIGQUIT);
	assert_int_equal(profile->options.signal, SIGQUIT);
	assert_int_equal(profile->options.signal_to, SIGNAL_TO_ALL);
	assert_int_equal(profile->second_signal, SIGINT);
	assert_int_equal(profile->second_signal_delay_ns, 90 * SECOND_NS);
	assert_true(title_is_idle("store: 1 idle", profile));
	assert_true(profile->drains_itself && profile->awaits_transactions);
	assert_int_equal(filled.served_protocol, PROTOCOL_POSTGRES);
	assert_int_equal(filled.listed_count, 7);
	assert_int_equal(filled.max_sleep_ns, 0);
	assert_true(filled.cpu_threshold == 50);
}

TEST(a_file_from_windows_is_read)
{
	AUTO(profile_free)
	struct profile *profile = profile_from("\xef\xbb\xbfsignal: sigint\r\nserves: HTTP/2\r\n");

	assert_string_equal(profile->name.text, "p");
	assert_int_equal(profile->options.signal, SIGINT);
	assert_int_equal(profile->options.served_protocol, PROTOCOL_HTTP2);
}

TEST(a_mistake_is_named_with_its_line)
{
	static const char *const cases[][2] = {
		{ "singal: INT", "did you mean signal?" },
		{ "timeout: 5s", "profiles.md lists the keys" },
		{ "summary: b", "duplicate key" },
		{ "signal: SOON", "cannot be 'SOON'" },
		{ "signal: KILL", "a program can catch" },
		{ "second-signal: 0", "a program can catch" },
		{ "signal: [INT]", "takes one value" },
		{ "signal-to: some", "main|all" },
		{ "second-signal-after: 5s", "without second-signal" },
		{ "second-signal-after: soon\nsecond-signal: INT", "write a positive duration" },
		{ "idle-titles: [a]", "without second-signal" },
		{ "idle-titles: [a: b]\nsecond-signal: INT", "titles in quotes" },
		{ "serves: gopher", "postgres" },
		{ "serves: stream", "choose one of" },
		{ "program: /usr/bin/a", "no directory" },
		{ "program: a,b", "as in [a, b]" },
		{ "program: \u201ca\u201d", "plain quotes" },
		{ "program: *d", "needs quotes" },
		{ "ignore-comm: [*-push]", "needs quotes" },
		{ "helpers: *.py", "needs quotes" },
		{ "signal:INT", "a space after" },
		{ "prefetches: true", "without drains-itself" },
		{ "program: []", "has no value" },
		{ "arguments: run now", "single words" },
		{ "drains-itself: maybe", "true or false" },
		{ "ignore-port: http", "cannot be 'http'" },
		{ "ignore-comm: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q]", "16 names" },
		{ "\tsignal: INT", "has a tab" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(profile_free) struct profile *profile = NULL;

		assert_true(
			text_parse(&profile, string_format("summary: a\n%s\n", cases[i][0]).text));
		assert_contains(failure_text(), "/a/p.yaml:2: ");
		if (!strstr(failure_text(), cases[i][1]))
			assert_string_equal(failure_text(), cases[i][1]);
	}
}

TEST(an_empty_or_huge_file_is_refused)
{
	AUTO_FREE char *huge = calloc(1, PROFILE_BYTES_MAX + 2);
	struct profile *profile = NULL;

	assert_true(text_parse(&profile, "# nothing\n"));
	assert_contains(failure_text(), "p.yaml:1: the profile is empty");
	assert_true(text_parse(&profile, memset(huge, '#', PROFILE_BYTES_MAX + 1)));
	assert_contains(failure_text(), "64 KiB");
}

TEST(a_given_option_takes_the_place_of_the_profiles)
{
	AUTO(profile_free)
	struct profile *profile =
		profile_from("{ignore-port: 1, ignore-comm: a, max-sleep: 1, signal: 2}");
	struct options given = GIVEN(STOP, "ignore-port", "2", "max-sleep", "3");
	struct options filled = profile_fill_options(profile, &given);
	struct rules rules;

	assert_int_equal(rules_build(&rules, &filled), 0);
	assert_int_equal(rules.port_count, 1);
	assert_int_equal(rules.ports[0].first, 2);
	assert_int_equal(rules.comm_count, 1);
	assert_int_equal(filled.max_sleep_ns, 3 * SECOND_NS);
	assert_null(filled.given[OPTION_SIGNAL]);
}

TEST(a_program_is_known_however_it_was_started)
{
	const struct {
		const char *name;
		bool is_it;
		struct program program;
	} cases[] = {
		{ "caddy", true, PROCESS("/usr/bin/caddy (deleted)", "3", "") },
		{ "caddy", true, PROCESS("/opt/caddy_2.6.2", "caddy_2.6.2", "") },
		{ "caddy", true, PROCESS("/opt/caddy-v2", "caddy-v2", "") },
		{ "php-fpm", true, PROCESS("/usr/sbin/php-fpm8.2", "php-fpm8.2", "") },
		{ "postgres", true, PROCESS("", "postgres", "") },
		{ "redis-server", true, PROCESS("/bin/redis-check-rdb", "redis-server", "") },
		{ "celery", true,
		  PROCESS("/bin/python3.11", "python3", "python3\0-m\0celery\0worker") },
		{ "celery", true,
		  PROCESS("/bin/python3", "python3", "python3\0-W\0all\0-Imcelery\0-mcelery") },
		{ "celery", true,
		  PROCESS("/bin/python3", "python", "/my app/python\0-I\0/my app/celery") },
		{ "celeryd", true,
		  PROCESS("/bin/python3", "python3", "[celeryd: celery@a:MainProcess]") },
		{ "sidekiq", true,
		  PROCESS("/bin/ruby3.1", "ruby3.1", "sidekiq 6.4 [0 of 5 busy]\0\0") },
		{ "sidekiq", true,
		  PROCESS("/bin/ruby", "bundle", "ruby\0/bin/bundle\0exec\0sidekiq") },
		{ "shop", true,
		  PROCESS("/bin/java", "java", "java\0-Xmx1g\0-jar\0/lib/shop-1.2.jar") },
		{ "worker.py", true,
		  PROCESS("/bin/python3", "python3", "python3\0/app/worker.py") },
		{ "shop-*.jar", true, PROCESS("/bin/java", "java", "java\0-jar\0shop-1.2.jar") },
		{ "worker.py", false, PROCESS("/bin/node", "node", "node\0worker.js") },
		{ "a.Main", true, PROCESS("/bin/java", "java", "java\0-cp\0lib\0a.Main\0b") },
		{ "postgres", false, PROCESS("/bin/postgres_exporter", "postgres_export", "") },
		{ "postgres", false, PROCESS("/bin/psql", "psql", "psql\0postgres") },
		{ "celery", false, PROCESS("/bin/python3", "python3", "python3\0app.py\0celery") },
		{ "celery", false, PROCESS("/bin/python3", "python3", "python3\0-c\0celery") },
		{ "celery", false, PROCESS("/opt/celery/python3", "python3", "") },
		{ "*", false, PROCESS("", "", "") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *name = cases[i].name;

		if (program_is_among(&cases[i].program, &(struct words){ &name, 1, 1 }) !=
		    cases[i].is_it)
			assert_int_equal(i, -1);
	}
}

static struct string match(const char *directory, const struct program *mains, size_t count)
{
	AUTO(catalog_free) struct catalog catalog = {};
	const struct catalog_entry *entry;

	catalog_load(&catalog, directory);
	entry = catalog_match(&catalog, mains, count);
	return string_format("%s", entry ? entry->name.text : "none");
}

#define MATCH(directory, ...)                                  \
	match(directory, (struct program[]){ __VA_ARGS__ },    \
	      ARRAY_SIZE(((struct program[]){ __VA_ARGS__ }))) \
		.text

TEST(every_built_in_profile_is_sound_and_cites_its_source)
{
	AUTO(catalog_free) struct catalog catalog = {};

	catalog_load(&catalog, "");
	assert_true(catalog.count);
	vector_each(entry, &catalog) {
		assert_string_equal(entry->refusal.text, "");
		assert_true(entry->profile->summary && entry->profile->programs.count);
		assert_true(text_starts_with(entry->bytes, "# Checked against "));
	}
}

TEST(every_main_process_must_belong_to_the_program)
{
	const struct program postgres = PROCESS("/bin/postgres", "postgres", "");
	const struct program epmd = PROCESS("/bin/epmd", "epmd", "");
	const struct program tee = PROCESS("/bin/tee", "tee", "");

	assert_string_equal(MATCH("", postgres, postgres, tee), "postgresql");
	assert_string_equal(MATCH("", postgres, PROCESS("/bin/shop", "shop", "")), "none");
	assert_string_equal(MATCH("", postgres, PROCESS("/bin/caddy", "caddy", "")), "none");
	assert_string_equal(MATCH("", tee), "none");
	assert_string_equal(MATCH("", epmd, PROCESS("/beam.smp", "beam.smp", "beam\0-s\0rabbit")),
			    "rabbitmq");
	assert_string_equal(MATCH("", epmd, PROCESS("/beam.smp", "beam.smp", "beam\0-s\0shop")),
			    "none");
}

TEST(pgbouncers_version_shows_in_the_signals_that_it_catches)
{
	struct program pgbouncer = PROCESS("/sbin/pgbouncer", "pgbouncer", "");

	assert_string_equal(MATCH("", pgbouncer), "pgbouncer");
	pgbouncer.caught_signals |= CATCHES(SIGQUIT);
	assert_string_equal(MATCH("", pgbouncer), "pgbouncer-1.23");
}

TEST(only_a_postgresql_session_outside_a_transaction_has_an_idle_title)
{
	static const char *const busy[] = {
		"postgres: joe shop 10.0.0.7(51234) idle in transaction",
		"postgres: joe shop [local] idle in transaction (aborted)",
		"postgres: archiver checkpointer [local] SELECT",
		"postgres: logger idle 10.0.0.7(51234) ", /* update_process_title is off */
		"postgres: walsender joe [local] sending backup",
		"",
	};
	AUTO(catalog_free) struct catalog catalog = {};
	struct catalog_entry *entry;

	catalog_load(&catalog, "");
	assert_int_equal(catalog_find(&catalog, "postgresql", &entry), 0);
	assert_true(title_is_idle("postgres: 15/main: joe shop [local] idle   ", entry->profile));
	assert_true(title_is_idle("postgres: checkpointer ", entry->profile));
	for (size_t i = 0; i < ARRAY_SIZE(busy); i++)
		assert_false(title_is_idle(busy[i], entry->profile));
}

static void file_put(const char *directory, const char *name, const char *text)
{
	AUTO_FREE char *path = path_join(directory, name);
	AUTO_FCLOSE FILE *file = text ? fopen(path, "w") : NULL;

	assert_true(text ? fputs(text, file) >= 0 && !chmod(path, 0644) : !unlink(path));
}

TEST(a_users_file_goes_before_a_built_in_one_if_it_can_be_trusted)
{
	const struct program caddy = PROCESS("/bin/caddy", "caddy", "");
	const struct program varnish = PROCESS("/bin/varnishd", "varnishd", "");
	AUTO(catalog_free) struct catalog catalog = {};
	char directory[] = "/tmp/ebbtide-profiles-XXXXXX";
	struct catalog_entry *found;

	assert_non_null(mkdtemp(directory));
	file_put(directory, "web.yml", "program: caddy");
	file_put(directory, "varnish.yaml", "program: varnishd\nsignal: 99");
	file_put(directory, "web.yaml.orig", "?");
	assert_string_equal(MATCH(directory, caddy), "web");
	assert_string_equal(MATCH(directory, varnish), "none");
	catalog_load(&catalog, directory);
	assert_true(catalog_find(&catalog, "Varnish\r", &found));
	assert_contains(failure_text(), "varnish.yaml:2: ");
	assert_true(catalog_find(&catalog, "cady", &found));
	assert_contains(failure_text(), "did you mean caddy?");

	chmod(directory, 0777);
	assert_string_equal(MATCH(directory, caddy), "caddy");
	file_put(directory, "web.yml", NULL);
	file_put(directory, "varnish.yaml", NULL);
	file_put(directory, "web.yaml.orig", NULL);
	assert_int_equal(rmdir(directory), 0);
}

static const struct stop_facts usual = { .is_ours = true,
					 .is_alone = true,
					 .catches_signal = true };

static enum reliance reliance_of(struct options options, struct stop_facts facts)
{
	AUTO(profile_free)
	struct profile *profile = profile_from("{signal: INT, drains-itself: true}");

	return profile_reliance(profile, &options, &facts);
}

TEST(options_limit_what_a_stop_relies_on)
{
	struct options paused = PLAIN(STOP);

	paused.pause = PAUSE_ALWAYS;
	assert_int_equal(reliance_of(PLAIN(STOP), usual), RELIES_FOR_WORK);
	assert_int_equal(reliance_of(GIVEN(RUN, "signal", "INT", "kill-after", "infinity"), usual),
			 RELIES_FOR_WORK);
	assert_int_equal(reliance_of(GIVEN(STOP, "kill-after", "2s"), usual),
			 RELIES_FOR_SECOND_SIGNAL);
	assert_int_equal(reliance_of(GIVEN(STOP, "on-timeout", "abort"), usual),
			 RELIES_FOR_SECOND_SIGNAL);
	assert_int_equal(reliance_of(paused, usual), RELIES_FOR_SECOND_SIGNAL);
	assert_int_equal(reliance_of(GIVEN(STOP, "signal-to", "all"), usual), RELIES_FOR_SIGNAL);
	assert_int_equal(reliance_of(GIVEN(STOP, "signal", "TERM"), usual), RELIES_ON_NOTHING);
	assert_int_equal(reliance_of(PLAIN(WAIT), usual), RELIES_ON_NOTHING);
	assert_int_equal(reliance_of(PLAIN(SUSPEND), usual), RELIES_ON_NOTHING);
}

TEST(nothing_is_assumed_of_a_signal_that_will_not_be_acted_on)
{
	struct stop_facts delegated = usual, configured = usual, deaf = usual, crowded = usual;

	delegated.is_ours = deaf.catches_signal = crowded.is_alone = false;
	configured.own_signal = SIGTERM;
	assert_int_equal(reliance_of(PLAIN(STOP), delegated), RELIES_ON_NOTHING);
	assert_int_equal(reliance_of(PLAIN(STOP), configured), RELIES_ON_NOTHING);
	assert_int_equal(reliance_of(GIVEN(STOP, "signal", "INT"), configured), RELIES_FOR_WORK);
	assert_int_equal(reliance_of(PLAIN(STOP), crowded), RELIES_FOR_SECOND_SIGNAL);
	assert_int_equal(reliance_of(PLAIN(STOP), deaf), RELIES_ON_NOTHING);
	deaf.was_named = true;
	assert_int_equal(reliance_of(PLAIN(STOP), deaf), RELIES_FOR_SECOND_SIGNAL);
}

static bool is_awaited(enum work_kind kind, bool is_exact, uint64_t age_ns)
{
	struct snapshot seen = { .taken_ns = 105 };

	snapshot_count(&seen,
		       &(struct found_work){
			       .kind = kind, .count = 1, .is_exact = is_exact, .age_ns = age_ns });
	return sample_has_work_to_await(&seen, 100);
}

TEST(only_new_work_whose_end_cannot_be_seen_is_left_to_the_program)
{
	assert_false(is_awaited(WORK_REQUEST, false, 4));
	assert_false(is_awaited(WORK_UPSTREAM, true, 4));
	assert_true(is_awaited(WORK_REQUEST, false, 6));
	assert_true(is_awaited(WORK_REQUEST, true, 0));
	assert_true(is_awaited(WORK_STREAM, false, 0));
	assert_true(is_awaited(WORK_BUSY_FILE, false, 0));
	assert_true(sample_has_work_to_await(&(struct snapshot){ .incomplete = "?" }, 0));
}

static struct snapshot restless(enum protocol protocol, uint64_t age_ns)
{
	struct snapshot seen = {
		.taken_ns = 9 * SECOND_NS,
		.active_ns = 9 * SECOND_NS,
		.counts = { .unannounced = 1, .unannounced_reason = UNANNOUNCED_OPAQUE },
	};

	snapshot_count(&seen, &(struct found_work){ .kind = WORK_REQUEST,
						    .count = 1,
						    .protocol = protocol,
						    .is_exact = protocol == PROTOCOL_HTTP2,
						    .local.port = 443,
						    .age_ns = age_ns });
	return seen;
}

TEST(new_requests_of_clients_that_cannot_be_told_are_left_to_the_program_though_they_are_read)
{
	struct snapshot young = restless(PROTOCOL_HTTP2, SECOND_NS);
	struct snapshot old = restless(PROTOCOL_HTTP2, 5 * SECOND_NS);

	assert_false(sample_has_work_to_await(&young, 5 * SECOND_NS));
	assert_true(sample_has_work_to_await(&old, 5 * SECOND_NS));
	old.blockers[0].guess = GUESS_HIDDEN_CALL;
	assert_false(sample_has_work_to_await(&old, 5 * SECOND_NS));
}

TEST(clients_are_restless_only_while_they_go_on_asking_inside_tls)
{
	struct snapshot seen = restless(PROTOCOL_ENCRYPTED, 0);

	assert_true(sample_has_restless_clients(&seen));
	seen.active_ns -= 2 * SECOND_NS;
	assert_false(sample_has_restless_clients(&seen));
	seen = restless(PROTOCOL_UNKNOWN, 0);
	assert_false(sample_has_restless_clients(&seen));
	seen = restless(PROTOCOL_HTTP2, 0);
	seen.counts.unannounced = 0;
	assert_false(sample_has_restless_clients(&seen));
}

TEST(a_handler_for_term_is_the_applications_own_only_if_its_runtime_would_have_none)
{
	const uint64_t term = 1 << (SIGTERM - 1), go_notify = 0xfffffffc3bfa3a00;
	struct program python = PROCESS("/usr/bin/python3.11", "uvicorn", "");
	struct program other = PROCESS("/usr/sbin/nginx", "nginx", "");

	python.caught_signals = 0;
	assert_int_equal(program_term_handler(&python, false), HANDLER_NONE);
	python.caught_signals = other.caught_signals = term;
	assert_int_equal(program_term_handler(&python, false), HANDLER_OWN);
	assert_int_equal(program_term_handler(&other, false), HANDLER_UNKNOWN);
	assert_int_equal(program_term_handler(&other, true), HANDLER_OWN);

	assert_true(mask_is_of_go_notify(go_notify));
	assert_false(mask_is_of_go_notify(go_notify & ~(1ULL << (SIGUSR1 - 1))));
	assert_false(mask_is_of_go_notify(0));
	assert_false(mask_is_of_go_notify(UINT64_MAX));
}

static void assert_second_signal(const char *after, uint64_t kill_ns, uint64_t idle_ns,
				 uint64_t last_ns)
{
	AUTO(profile_free)
	struct profile *profile = profile_from(string_format("second-signal: 2\n%s", after).text);
	struct options options = GIVEN(STOP, "presume-busy", "7s");
	struct second_signal_times times =
		profile_second_signal_times(profile, &options, 0, kill_ns);

	assert_int_equal(times.idle_ns, idle_ns);
	assert_int_equal(times.last_ns, last_ns);
}

TEST(the_second_signal_always_comes_before_sigkill)
{
	assert_second_signal("", 30 * SECOND_NS, 28 * SECOND_NS, 28 * SECOND_NS);
	assert_second_signal("", 400, 300, 300);
	assert_second_signal("", FOREVER, FOREVER, FOREVER);
	assert_second_signal("second-signal-after: presume-busy", FOREVER, 7 * SECOND_NS, FOREVER);
	assert_second_signal("second-signal-after: 1m", 30 * SECOND_NS, 28 * SECOND_NS,
			     28 * SECOND_NS);
}

TEST(a_profile_travels_to_the_leader_beside_the_options)
{
	struct drain_request sent = { .options = GIVEN(STOP, "profile", "./a.yaml") };
	AUTO(request_release) struct drain_request got = {};
	AUTO_JSON struct json_object *message = NULL, *parsed = NULL;

	sent.options.profile_file = (struct profile_file){ "/a.yaml",
							   "\xff\xfe"
							   "a\0\n\0",
							   6 };
	message = request_encode(&sent, 0);
	/* A released leader refuses an option that it does not know. */
	assert_int_equal(json_object_object_length(json_get(message, "options")), 0);
	parsed = json_tokener_parse(json_line(message));
	assert_int_equal(request_decode(&got, parsed, 0), 0);
	assert_string_equal(got.options.profile, "./a.yaml");
	assert_string_equal(got.options.profile_file.path, "/a.yaml");
	assert_int_equal(got.options.profile_file.length, 6);
	assert_memory_equal(got.options.profile_file.bytes, sent.options.profile_file.bytes, 6);
}

TEST(a_hook_names_no_file_and_an_outsider_no_profile)
{
	static const char *const files[] = { "/etc/shadow", "../a", "a/b", "a.yaml", ".a", "" };
	const struct options agent = PLAIN(SERVE), plain = PLAIN(WAIT);
	struct hook_terms terms;

	hook_terms_begin(&terms, &agent);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_true(hook_terms_take(&terms, "profile", files[i]) &&
			    profile_check_name(files[i]));
	assert_int_equal(hook_terms_take(&terms, "profile", "varnish"), 0);
	assert_false(hook_terms_cover(&terms.options, &plain));
	terms.is_outsiders = true;
	assert_int_equal(hook_terms_take(&terms, "profile", "caddy"), -EPERM);
	assert_string_equal(terms.options.profile, "varnish");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_released_format_means_what_it_did),
		cmocka_unit_test(a_file_from_windows_is_read),
		cmocka_unit_test(a_mistake_is_named_with_its_line),
		cmocka_unit_test(an_empty_or_huge_file_is_refused),
		cmocka_unit_test(a_given_option_takes_the_place_of_the_profiles),
		cmocka_unit_test(a_program_is_known_however_it_was_started),
		cmocka_unit_test(every_built_in_profile_is_sound_and_cites_its_source),
		cmocka_unit_test(every_main_process_must_belong_to_the_program),
		cmocka_unit_test(pgbouncers_version_shows_in_the_signals_that_it_catches),
		cmocka_unit_test(only_a_postgresql_session_outside_a_transaction_has_an_idle_title),
		cmocka_unit_test(a_users_file_goes_before_a_built_in_one_if_it_can_be_trusted),
		cmocka_unit_test(options_limit_what_a_stop_relies_on),
		cmocka_unit_test(nothing_is_assumed_of_a_signal_that_will_not_be_acted_on),
		cmocka_unit_test(only_new_work_whose_end_cannot_be_seen_is_left_to_the_program),
		cmocka_unit_test(
			new_requests_of_clients_that_cannot_be_told_are_left_to_the_program_though_they_are_read),
		cmocka_unit_test(clients_are_restless_only_while_they_go_on_asking_inside_tls),
		cmocka_unit_test(
			a_handler_for_term_is_the_applications_own_only_if_its_runtime_would_have_none),
		cmocka_unit_test(the_second_signal_always_comes_before_sigkill),
		cmocka_unit_test(a_profile_travels_to_the_leader_beside_the_options),
		cmocka_unit_test(a_hook_names_no_file_and_an_outsider_no_profile),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
