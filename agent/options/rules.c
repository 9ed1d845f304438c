// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <zlib.h>

#include "base/auto.h"
#include "base/memory.h"
#include "base/text.h"
#include "options/rules_private.h"

static const char *path_check(struct rules *rules, char *path)
{
	(void)rules;
	return *path ? NULL : "give a path";
}

static const char *caller_add(struct rules *rules, char *item)
{
	if (rules->peer_count == PEER_RULES_MAX)
		return "the limit is 16; a network such as 10.0.0.0/24 counts as one";
	if (peer_add(rules, item) || rules->peers[rules->peer_count - 1].at.port)
		return "give a numeric address with no port, such as 127.0.0.6, 10.0.0.0/24 or ::6";
	return NULL;
}

static const char *pod_pattern_check(struct rules *rules, char *pattern)
{
	(void)rules;
	return *pattern && strchr(pattern, '/') == strrchr(pattern, '/') ?
		       NULL :
		       "give NAMESPACE, NAMESPACE/NAME or a UID, such as shop/web-*";
}

static int list_add(struct rules *rules, const struct listed *listed)
{
	static const char *(*const adders[OPTIONS])(struct rules *, char *) = {
		[OPTION_PROTOCOL] = protocol_add,	[OPTION_IGNORE_PORT] = ignored_port_add,
		[OPTION_IGNORE_PEER] = peer_add,	[OPTION_IGNORE_PATH] = path_add,
		[OPTION_IGNORE_AGENT] = agent_add,	[OPTION_IGNORE_COMM] = comm_add,
		[OPTION_CONSUMER] = broker_add,		[OPTION_BUSY_FILE] = path_check,
		[OPTION_HOOK_FROM] = caller_add,	[OPTION_WATCH_PODS] = pod_pattern_check,
		[OPTION_SKIP_PODS] = pod_pattern_check,
	};
	AUTO_FREE char *list = text_trimmed(listed->text);
	bool takes_commas = listed->id != OPTION_IGNORE_AGENT && listed->id != OPTION_BUSY_FILE;
	const char *rest = list;

	do {
		size_t length = strcspn(rest, takes_commas ? "," : "");
		AUTO_FREE char *raw = must(strndup(rest, length));
		AUTO_FREE char *item = text_trimmed(raw);
		const char *fault = adders[listed->id](rules, item);

		if (fault)
			return option_refuse(listed->id, raw, fault);
		rest += length + (rest[length] == ',');
	} while (*rest);
	return 0;
}

/* Those of the node agent are not about a target's work, and are read elsewhere. */
static bool option_is_rule(enum option_id id)
{
	return !option_names_target(id) && id != OPTION_HOOK_FROM && id != OPTION_POD_RULE;
}

int rules_build_callers(struct rules *callers, const struct options *options)
{
	int err = 0;

	*callers = (struct rules){};
	for (size_t i = 0; i < options->listed_count; i++)
		if (options->listed[i].id == OPTION_HOOK_FROM)
			err = err ?: list_add(callers, &options->listed[i]);
	return err;
}

static void matcher_finish(struct matcher *matcher)
{
	matcher->digest = crc32(0, (const Bytef *)matcher, offsetof(struct matcher, digest));
}

int rules_build(struct rules *rules, const struct options *options)
{
	int err = 0;

	*rules = (struct rules){};
	if (!options->no_default_ignores)
		health_checkers_add(rules);
	for (size_t i = 0; i < options->listed_count; i++)
		if (option_is_rule(options->listed[i].id))
			err = err ?: list_add(rules, &options->listed[i]);
	matcher_finish(&rules->paths);
	matcher_finish(&rules->agents);
	return err ?: ports_order(rules);
}

bool rules_await(const struct rules *rules, const struct endpoint *peer, __u32 port)
{
	if (rules_ignore_peer(rules, peer))
		return false;
	for (const struct port_rule *rule = rules->ports; rule < rules->ports + rules->port_count;
	     rule++)
		if (port >= rule->first && port <= rule->last)
			return treatment_has_requests(rule->treatment);
	return true;
}
