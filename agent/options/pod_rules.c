// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "options/pod_rules.h"

#include <string.h>

#include "base/auto.h"
#include "base/memory.h"
#include "base/query_string.h"
#include "base/suggestion.h"
#include "options/rules.h"

/* A rule can set what the agent can set for every hook, and --consumer. */
static bool rule_can_set(enum option_id id)
{
	return id == OPTION_CONSUMER ||
	       (id >= OPTION_TIMEOUT && id < OPTION_JSON && option_applies(id, VERB_SERVE));
}

static int rule_option_refuse(const char *name)
{
	struct suggestion near = { .typed = name + strspn(name, "-") };

	for (int id = 0; id < OPTIONS; id++)
		if (rule_can_set(id))
			suggestion_offer(&near, option_specs[id].name);
	return fail(-EINVAL, "'%.80s' is not an option of a hook's drain: %s", name,
		    suggestion_or(&near, "", "see kubernetes.md in the manual").text);
}

static int rule_option_set(void *context, const char *key, const char *value)
{
	AUTO_FREE char *name = text_trimmed(key);
	int id = option_find(name + strspn(name, "-"));
	struct hook_terms *terms = context;

	if (id < 0 || !rule_can_set(id))
		return rule_option_refuse(name);
	if (option_specs[id].type == TYPE_SWITCH && value && strcasecmp(value, "true") != 0)
		return strcasecmp(value, "false") ? fail(-EINVAL, "%s is true or false", name) : 0;
	if (option_specs[id].type != TYPE_SWITCH && !value)
		return fail(-EINVAL, "%s needs a value", name);
	/* Whoever can call the hook could otherwise keep the worker from its queue. */
	if (id == OPTION_CONSUMER && terms->is_outsiders)
		return fail(-EPERM, "a call from outside the node does not gate a consumer, so the "
				    "worker goes on taking messages");
	return hook_terms_set(terms, id, value ?: "");
}

static bool rule_matches(const char *rule, const struct pod_name *pod)
{
	AUTO_FREE char *patterns = must(strndup(rule, strcspn(rule, ":")));

	return pod_matches_any(pod, patterns);
}

int pod_rules_apply(struct hook_terms *terms, const struct options *agent,
		    const struct pod_name *pod)
{
	int err = 0;

	for (size_t i = 0; i < agent->listed_count; i++) {
		const char *rule = agent->listed[i].text;

		if (agent->listed[i].id == OPTION_POD_RULE && rule_matches(rule, pod))
			err = query_string_each(strchr(rule, ':') + 1, rule_option_set, terms) ?:
												 err;
	}
	return err;
}

/* A rule may make an exception to the agent's --tls announce, but must not ask for it in vain. */
static int rule_check_tls(const struct hook_terms *terms, const struct options *agent)
{
	const struct options *asked = &terms->options;

	if (asked->given[OPTION_TLS] == agent->given[OPTION_TLS] || asked->tls != TLS_ANNOUNCE ||
	    !asked->no_announce)
		return 0;
	return fail(-EINVAL, "tls=announce edits responses, and no-announce forbids that");
}

static int rule_check(const char *rule, const struct options *agent, profile_checker *check_profile)
{
	size_t pattern_bytes = strcspn(rule, ":=");
	struct hook_terms terms;

	if (rule[pattern_bytes] != ':' || strspn(rule, " \t") == pattern_bytes ||
	    !rule[pattern_bytes + 1])
		return option_refuse(OPTION_POD_RULE, rule,
				     "write the pods, a colon and the options, such as "
				     "shop/worker-*:ignore-port=9090&settle=1s");
	hook_terms_begin(&terms, agent);
	if (query_string_each(rule + pattern_bytes + 1, rule_option_set, &terms) ||
	    rule_check_tls(&terms, agent) || hook_terms_complete(&terms, agent) ||
	    (terms.options.profile && check_profile(terms.options.profile)))
		return option_refuse(OPTION_POD_RULE, rule, failure_text());
	return 0;
}

int node_options_check(const struct options *agent, profile_checker *check_profile)
{
	struct rules callers;
	int err = rules_build_callers(&callers, agent);

	if (agent->verb == VERB_SERVE && agent->profile)
		err = err ?: check_profile(agent->profile);
	for (enum option_id id = OPTION_POD_RULE; id <= OPTION_POD_EVENTS; id++)
		if (agent->given[id] && !agent->kubernetes)
			return fail(-EINVAL, "--%s does nothing without --kubernetes: add that",
				    option_specs[id].name);
	for (size_t i = 0; i < agent->listed_count; i++)
		if (agent->listed[i].id == OPTION_POD_RULE)
			err = err ?: rule_check(agent->listed[i].text, agent, check_profile);
	return err;
}
