// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Who may ask for which --tls: on the command line, in a hook, in a plan, and on joining. */
#include "plan_unit.h"

#include "join/request.h"
#include "options/pod_rules.h"
#include "profile/named.h"
#include "serve/query.h"

static int options_from(struct options *options, enum verb verb, const char *tls)
{
	options->verb = verb;
	return (tls ? options_set(options, OPTION_TLS, tls) : 0) ?: options_complete(options);
}

static enum tls_mode mode_of(enum verb verb, const char *tls)
{
	struct options options = { .kubernetes = verb == VERB_SERVE };

	assert_int_equal(options_from(&options, verb, tls), 0);
	return options.tls;
}

TEST(drains_read_and_watchers_do_not_unless_asked)
{
	for (enum verb verb = VERB_STOP; verb <= VERB_SUSPEND; verb++) {
		assert_int_equal(mode_of(verb, NULL), TLS_READ);
		assert_int_equal(mode_of(verb, " Announce\r"), TLS_ANNOUNCE);
	}
	assert_int_equal(mode_of(VERB_TOP, NULL), TLS_OFF);
	assert_int_equal(mode_of(VERB_SERVE, NULL), TLS_OFF);
	assert_int_equal(mode_of(VERB_TOP, "read"), TLS_READ);
	assert_int_equal(mode_of(VERB_SERVE, "announce"), TLS_READ);
	for (enum tls_mode mode = 0; mode < TLS_MODES; mode++)
		assert_int_equal(mode_of(VERB_STOP, tls_mode_names[mode]), mode);
}

/* What a hook of shop/web gets. Any of the texts may be NULL. */
struct hook_case {
	const char *agents;
	const char *rule;
	const char *query;
	bool is_outsiders;
	enum tls_mode mode;
	const char *mistake;
};

static void assert_hook(const struct hook_case *each)
{
	static const struct pod_name pod = { { "uid-1" }, { "shop" }, { "web" } };
	struct options agent = { .verb = VERB_SERVE, .kubernetes = true };
	static struct query query;

	if (each->rule)
		assert_int_equal(options_set(&agent, OPTION_POD_RULE, each->rule), 0);
	assert_int_equal(options_from(&agent, VERB_SERVE, each->agents), 0);
	assert_int_equal(node_options_check(&agent, profile_check_name), 0);
	query_parse(&query, string_format("%s&timeout=40", each->query ?: "").text,
		    (struct query_context){ &agent, &pod, .is_outsiders = each->is_outsiders });

	assert_int_equal(query.terms.options.tls, each->mode);
	assert_int_equal(query.terms.options.timeout_ns, 40 * SECOND_NS);
	assert_int_equal(options_complete(&query.terms.options), 0);
	if (!each->mistake || !strstr(query.mistake.text, each->mistake))
		assert_string_equal(query.mistake.text, each->mistake ?: "");
}

#define ASSERT_HOOKS(...)                                                \
	do {                                                             \
		static const struct hook_case cases[] = { __VA_ARGS__ }; \
                                                                         \
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++)           \
			assert_hook(&cases[i]);                          \
	} while (0)

TEST(a_hook_gets_what_the_operator_allows)
{
	ASSERT_HOOKS({ .mode = TLS_READ }, { "off", .mode = TLS_OFF },
		     { "announce", .mode = TLS_ANNOUNCE },
		     { NULL, "shop:tls=announce", .mode = TLS_ANNOUNCE },
		     { NULL, "*:tls=announce", "tls=announce", .mode = TLS_ANNOUNCE },
		     { NULL, "bank:tls=announce", .mode = TLS_READ },
		     { "announce", "shop:tls=off", .mode = TLS_OFF },
		     { "announce", "shop:no-announce", .mode = TLS_READ });
}

TEST(a_hook_can_ask_for_less_and_never_for_more)
{
	ASSERT_HOOKS(
		{ "announce", NULL, "tls=read", .mode = TLS_READ },
		{ NULL, NULL, "tls=OFF", .mode = TLS_OFF },
		{ NULL, NULL, "tls=off&tls=read", .mode = TLS_READ },
		{ NULL, NULL, "tls=announce", .mode = TLS_READ, "from read to announce" },
		{ "read", NULL, "tls=%61nnounce", .mode = TLS_READ, "from read to announce" },
		{ "off", NULL, "tls=read", .mode = TLS_OFF, "from off to read" },
		{ "announce", "shop:tls=read", "tls=announce", .mode = TLS_READ, "--pod-rule" },
		{ NULL, "bank:tls=announce", "tls=announce", .mode = TLS_READ, "--pod-rule" },
		{ "announce", "shop:no-announce", "tls=announce", .mode = TLS_READ, "no-announce" },
		{ "announce", NULL, "tls=true", .mode = TLS_ANNOUNCE, "read|off|announce" },
		{ NULL, NULL, "tls=", .mode = TLS_READ, "read|off|announce" },
		{ NULL, NULL, "tls", .mode = TLS_READ, "has no value" });
}

TEST(an_outsiders_hook_neither_edits_nor_blinds_a_drain)
{
	ASSERT_HOOKS({ "announce", NULL, NULL, true, .mode = TLS_READ },
		     { NULL, "shop:tls=announce", NULL, true, .mode = TLS_READ },
		     { "announce", NULL, "tls=announce", true, TLS_READ, "from outside the node" },
		     { NULL, NULL, "tls=off", true, TLS_READ, "from outside the node" },
		     { "off", NULL, NULL, true, .mode = TLS_OFF });
}

TEST(a_hook_that_reads_is_not_served_by_one_that_did_not)
{
	const struct options blind = { .tls = TLS_OFF }, reading = { .tls = TLS_READ };

	assert_false(hook_terms_cover(&blind, &reading));
	assert_true(hook_terms_cover(&reading, &blind));
}

TEST(a_plans_service_has_a_mode_of_its_own_or_the_default)
{
	AUTO(plan_free) struct plan plan = {}, wrong = {};

	plan_must_parse(&plan, "reverse: no\ndefaults: {tls: announce}\nservices:\n"
			       "- {pid: 1}\n- {pid: 2, tls: off}\n- {pid: 3, action: suspend}\n");
	assert_int_equal(plan.services.items[0].options.tls, TLS_ANNOUNCE);
	assert_int_equal(plan.services.items[1].options.tls, TLS_OFF);
	assert_int_equal(plan.services.items[2].options.tls, TLS_ANNOUNCE);
	assert_int_not_equal(plan_from(&wrong, "services:\n- {pid: 1, tls: true}\n"), 0);
	assert_contains(failure_text(), "read|off|announce");
}

TEST(the_mode_travels_where_a_released_leader_ignores_it)
{
	AUTO(request_release) struct drain_request got = {};
	struct drain_request sent = {};
	AUTO_JSON struct json_object *message = NULL;

	assert_int_equal(options_from(&sent.options, VERB_STOP, "Announce\r"), 0);
	message = request_encode(&sent, 0);
	assert_null(json_get(json_get(message, "options"), "tls"));
	assert_int_equal(request_decode(&got, message, 0), 0);
	assert_int_equal(got.options.tls, TLS_ANNOUNCE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(drains_read_and_watchers_do_not_unless_asked),
		cmocka_unit_test(a_hook_gets_what_the_operator_allows),
		cmocka_unit_test(a_hook_can_ask_for_less_and_never_for_more),
		cmocka_unit_test(an_outsiders_hook_neither_edits_nor_blinds_a_drain),
		cmocka_unit_test(a_hook_that_reads_is_not_served_by_one_that_did_not),
		cmocka_unit_test(a_plans_service_has_a_mode_of_its_own_or_the_default),
		cmocka_unit_test(the_mode_travels_where_a_released_leader_ignores_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
