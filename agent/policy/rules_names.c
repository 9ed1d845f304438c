// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Paths, agents and process names. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/text.h"
#include "policy/rules_private.h"

enum pattern_flag {
	PATTERN_FLOATS = 1 << 0,
	PATTERN_ANY_CASE = 1 << 1,
	PATTERN_ANY_METHOD = 1 << 2,
};

static const char *const health_checkers[] = { "kube-probe/", "Prometheus/", "ELB-HealthChecker/" };

static void bit_set(__u64 *words, size_t bit)
{
	words[bit / 64] |= 1ULL << bit % 64;
}

/* False if there is no room. */
static bool sieve_add(struct sieve *sieve, const char *pattern, unsigned int flags)
{
	size_t first = sieve->bits_used, last = first + strlen(pattern) - 1;

	if (last >= SIEVE_BITS)
		return false;
	for (size_t bit = first; bit <= last; bit++) {
		int wanted = (unsigned char)pattern[bit - first];

		bit_set(sieve->accepts[wanted - SIEVE_FIRST_CHAR], bit);
		if (flags & PATTERN_ANY_CASE) {
			bit_set(sieve->accepts[tolower(wanted) - SIEVE_FIRST_CHAR], bit);
			bit_set(sieve->accepts[toupper(wanted) - SIEVE_FIRST_CHAR], bit);
		}
	}
	bit_set(flags & PATTERN_FLOATS ? sieve->floats : sieve->starts, first);
	bit_set(sieve->ends, last);
	if (flags & PATTERN_ANY_METHOD)
		bit_set(sieve->ends_any_method, last);
	sieve->bits_used = last + 1;
	return true;
}

static bool is_printable_ascii(const char *text)
{
	while (*text >= SIEVE_FIRST_CHAR && *text < SIEVE_FIRST_CHAR + SIEVE_CHARS)
		text++;
	return !*text;
}

const char *path_add(struct rules *rules, char *path)
{
	char *star = strchr(path, '*');

	if (*path != '/')
		return "a path begins with a slash, as in /healthz or '/status/*'";
	if (!is_printable_ascii(path) || strchr(path, ' '))
		return "write it as it is sent, percent-encoded";
	if (strchr(path, '?'))
		return "leave the query out; any will match";
	if (star && star[1])
		return "a * can only come last";
	if (star)
		*star = '\0';
	if (strlen(path) >= SIEVE_BITS ||
	    !sieve_add(&rules->paths, phrase("%s%s", path, star ? "" : " ").text,
		       PATTERN_ANY_METHOD))
		return "the limit for all paths together is 256 characters";
	return NULL;
}

const char *agent_add(struct rules *rules, char *agent)
{
	size_t length = strlen(agent);

	/* It matches anywhere, so stars at the ends say nothing new. */
	while (length && agent[length - 1] == '*')
		agent[--length] = '\0';
	agent += strspn(agent, "*");
	if (!*agent || !is_printable_ascii(agent) || strchr(agent, '*'))
		return "give a piece of the User-Agent in plain ASCII, such as UptimeRobot";
	if (strchr(agent, ','))
		return "give a piece without a comma, and repeat the option for each agent";
	if (!sieve_add(&rules->agents, agent,
		       PATTERN_FLOATS | PATTERN_ANY_CASE | PATTERN_ANY_METHOD))
		return "the limit for all agents together is 256 characters, 40 of them the "
		       "defaults'";
	return NULL;
}

const char *comm_add(struct rules *rules, char *name)
{
	char *star = strchr(name, '*');
	struct comm_rule rule = {};
	size_t length;

	if (!*name || star == name || (star && star[1]))
		return "give a name as `ps -o comm` shows it, or its beginning and a *";
	if (rules->comm_count == COMM_RULES_MAX)
		return "the limit is 16 names";
	/* The kernel keeps the first 15 bytes of the file's name. A thread's may have a slash. */
	if (*name == '/')
		name = basename(name);
	length = MIN(strcspn(name, "*"), COMM_BYTES - 1);
	memcpy(rule.text, name, length);
	memset(rule.mask, 0xff, length + !star);
	rules->comms[rules->comm_count++] = rule;
	return NULL;
}

void health_checkers_add(struct rules *rules)
{
	for (size_t i = 0; i < ARRAY_SIZE(health_checkers); i++)
		sieve_add(&rules->agents, health_checkers[i], PATTERN_ANY_CASE);
}
