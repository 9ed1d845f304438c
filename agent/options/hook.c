// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "options/hook.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/memory.h"
#include "options/rules.h"

/* This is long enough for most proxies to learn that the pod's endpoint is gone. */
#define BLIND_WAIT_NS (5 * SECOND_NS)

/* No caller is authenticated, so it can choose only these. The node can ignore work too. */
static const enum option_id times[HOOK_TIMES] = { OPTION_TIMEOUT, OPTION_SETTLE, OPTION_MIN_WAIT };

static bool option_is_ignore(enum option_id id)
{
	return id >= OPTION_IGNORE_PORT && id <= OPTION_IGNORE_COMM;
}

struct string pod_string(const struct pod_name *pod)
{
	return *pod->name.text ? string_format("%s/%s", pod->namespace.text, pod->name.text) :
				 pod->uid;
}

bool pod_matches(const struct pod_name *pod, const char *pattern)
{
	struct string named = strchr(pattern, '/') ? pod_string(pod) : pod->namespace;

	return !fnmatch(pattern, pod->uid.text, FNM_CASEFOLD) ||
	       (*pod->name.text && !fnmatch(pattern, named.text, FNM_CASEFOLD));
}

bool pod_matches_any(const struct pod_name *pod, const char *patterns)
{
	AUTO_FREE char *copy = must(strdup(patterns));

	for (char *rest = copy; rest;)
		if (pod_matches(pod, strsep(&rest, ", \t\r\n")))
			return true;
	return false;
}

static bool pod_is_listed(const struct pod_name *pod, const struct options *agent,
			  enum option_id id)
{
	for (size_t i = 0; i < agent->listed_count; i++)
		if (agent->listed[i].id == id && pod_matches_any(pod, agent->listed[i].text))
			return true;
	return false;
}

bool pod_is_chosen(const struct pod_name *pod, const struct options *agent)
{
	return (!agent->given[OPTION_WATCH_PODS] || pod_is_listed(pod, agent, OPTION_WATCH_PODS)) &&
	       !pod_is_listed(pod, agent, OPTION_SKIP_PODS);
}

void hook_terms_begin(struct hook_terms *terms, const struct options *agent)
{
	struct options *options = &terms->options;

	*terms = (struct hook_terms){ .options = { .verb = VERB_WAIT, .in_pod = true } };
	options_set(options, OPTION_SELF, "");
	options->timeout_ns = agent->timeout_ns;
	for (int id = 0; id < OPTIONS; id++)
		if (agent->given[id] && option_applies(id, VERB_WAIT) && id != OPTION_UNDER &&
		    option_specs[id].type != TYPE_LIST && !option_is_local(id))
			options_set(options, id, agent->given[id]);
	for (size_t i = 0; i < agent->listed_count; i++)
		if (option_applies(agent->listed[i].id, VERB_WAIT))
			options_set(options, agent->listed[i].id, agent->listed[i].text);
	terms->tls_allowed = options->tls;
}

int hook_terms_set(struct hook_terms *terms, enum option_id id, const char *value)
{
	char *text = terms->texts + terms->text_bytes;
	struct options tried = terms->options;
	size_t bytes = strlen(value) + 1;
	struct rules rules;
	int err;

	/* The agent would read the file as root, and quote from it in its reply. */
	if (id == OPTION_PROFILE && !profile_is_name(value))
		return fail(-EINVAL,
			    "a hook's profile cannot be '%.80s': give auto, none or a name, "
			    "never a file",
			    value);
	if (bytes > sizeof(terms->texts) - terms->text_bytes)
		return fail(-E2BIG, "a hook's options are too long: the limit is %d bytes",
			    HOOK_TEXT_BYTES);
	memcpy(text, value, bytes);
	err = options_set(&tried, id, text) ?: rules_build(&rules, &tried);
	if (err)
		return err;
	terms->options = tried;
	terms->text_bytes += bytes;
	if (id == OPTION_TLS)
		terms->tls_allowed = tried.tls;
	return 0;
}

static int time_set(struct hook_terms *terms, size_t index, const char *text)
{
	terms->times[index] = string_format("%s", text);
	return options_set(&terms->options, times[index], terms->times[index].text);
}

static int time_take(struct hook_terms *terms, size_t index, const char *value)
{
	enum option_id id = times[index];
	bool is_repeated = terms->is_taken[index];
	struct string text = string_format("%s", value);
	uint64_t ns = 0;
	int err = duration_parse(text.text, &ns);

	if (err == -ERANGE || ns == FOREVER)
		text = string_format("%llums", DURATION_MAX_NS / MS_NS);
	else if (err)
		return fail(-EINVAL,
			    "%s cannot be '%.80s': write a duration such as 30, 500ms or 1m30s",
			    option_specs[id].name, value);
	else if (id == OPTION_TIMEOUT && !ns)
		return fail(-EINVAL, "timeout must be positive, as in timeout=25s");
	terms->is_taken[index] = true;
	time_set(terms, index, text.text);
	return is_repeated ? fail(-EINVAL, "%s is given twice: the last one counts",
				  option_specs[id].name) :
			     0;
}

static bool tls_mode_exceeds(enum tls_mode mode, enum tls_mode limit)
{
	return mode != limit && (mode == TLS_ANNOUNCE || limit == TLS_OFF);
}

static int tls_set(struct hook_terms *terms, enum tls_mode mode)
{
	return options_set(&terms->options, OPTION_TLS, tls_mode_names[mode]);
}

/* Probes read the pod's plaintext and may write to its memory, so a hook can only ask for less. */
static int tls_take(struct hook_terms *terms, const char *value)
{
	struct options asked = { .verb = VERB_WAIT };
	int err = options_set(&asked, OPTION_TLS, value);

	if (err)
		return err;
	if (tls_mode_exceeds(asked.tls, terms->tls_allowed))
		return fail(-EPERM,
			    "a hook cannot raise tls from %s to %s: the operator allows that with "
			    "the agent's --tls, or a --pod-rule",
			    tls_mode_names[terms->tls_allowed], tls_mode_names[asked.tls]);
	if (asked.tls == TLS_ANNOUNCE && terms->options.no_announce)
		return fail(-EPERM, "a hook cannot set tls=announce: the operator has given "
				    "no-announce");
	return tls_set(terms, asked.tls);
}

int hook_terms_take(struct hook_terms *terms, const char *key, const char *value)
{
	int id = option_find(key);

	for (size_t i = 0; i < HOOK_TIMES; i++)
		if (id == (int)times[i])
			return time_take(terms, i, value);
	if (id < 0 || (!option_is_ignore(id) && id != OPTION_PROFILE && id != OPTION_TLS))
		return fail(
			-EINVAL,
			"a hook cannot set '%.80s': its parameters are timeout, settle, min-wait, "
			"profile, tls, and ignore-port, -peer, -path, -agent and -comm",
			key);
	/* A request that one drain has ignored stays ignored in the next. */
	if (terms->is_outsiders)
		return fail(
			-EPERM,
			"a hook cannot set '%s' from outside the node: give the agent a --pod-rule",
			key);
	return id == OPTION_TLS ? tls_take(terms, value) : hook_terms_set(terms, id, value);
}

/* A value over its limit is lowered, since a refused hook would let the pod be stopped at once. */
int hook_terms_complete(struct hook_terms *terms, const struct options *agent)
{
	const struct options *options = &terms->options;
	const uint64_t asked_ns[] = { options->timeout_ns, options->settle_ns,
				      options->min_wait_ns };

	for (size_t i = 0; i < HOOK_TIMES; i++) {
		uint64_t cap_ns = i ? options->timeout_ns : agent->max_timeout_ns;

		if (asked_ns[i] > cap_ns) {
			time_set(terms, i, string_format("%llums", cap_ns / MS_NS).text);
			terms->was_capped = true;
		}
	}
	/*
	 * Whoever can reach a pod through its mesh must not have its memory written to. And one
	 * rule's no-announce is an exception to what the agent or another rule allows.
	 */
	if (options->tls == TLS_ANNOUNCE && (terms->is_outsiders || options->no_announce))
		tls_set(terms, TLS_READ);
	return options_complete(&terms->options);
}

static bool options_list(const struct options *options, const struct listed *wanted)
{
	for (size_t i = 0; i < options->listed_count; i++)
		if (options->listed[i].id == wanted->id &&
		    !strcmp(options->listed[i].text, wanted->text))
			return true;
	return false;
}

bool hook_terms_cover(const struct options *first, const struct options *own)
{
	const char *profile = first->profile ?: "auto";

	if (strcasecmp(profile, "none") != 0 && strcasecmp(profile, own->profile ?: "auto") != 0)
		return false;
	if (first->tls == TLS_OFF && own->tls != TLS_OFF)
		return false;
	for (size_t i = 0; i < first->listed_count; i++)
		if (option_is_ignore(first->listed[i].id) && !options_list(own, &first->listed[i]))
			return false;
	return first->given[OPTION_CONSUMER] || !own->given[OPTION_CONSUMER];
}

uint64_t hook_terms_blind_wait_ns(const struct hook_terms *terms)
{
	return MIN(MAX(terms->options.min_wait_ns, BLIND_WAIT_NS), terms->options.timeout_ns);
}
