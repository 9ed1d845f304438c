// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/rules.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/memory.h"
#include "base/text.h"

#define PORT_MAX 65535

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

/* Each of these adds one item, and returns NULL or what is wrong with it. */
static const char *path_add(struct rules *rules, char *path)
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

static const char *agent_add(struct rules *rules, char *agent)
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

static bool port_parse(const char *text, __u16 *port)
{
	AUTO_FREE char *digits = text_trimmed(text);
	unsigned long long number;

	if (!text_to_number(digits, PORT_MAX, &number) || !number)
		return false;
	*port = number;
	return true;
}

static const char *ports_add(struct rules *rules, char *range, enum treatment treatment)
{
	struct port_rule rule = { .treatment = treatment };
	char *first = strsep(&range, "-");

	first += *first == ':';
	if (!port_parse(first, &rule.first) || !port_parse(range ?: first, &rule.last) ||
	    rule.first > rule.last)
		return "give a port from 1 to 65535, or a range such as 9100-9110";
	if (rules->port_count == PORT_RULES_MAX)
		return "the limit is 32 ports or ranges, with those of --protocol";
	rules->ports[rules->port_count++] = rule;
	return NULL;
}

static const char *ignored_port_add(struct rules *rules, char *range)
{
	return ports_add(rules, range, TREAT_IGNORE);
}

static const char *protocol_add(struct rules *rules, char *item)
{
	static const char *const names[] = { [TREAT_AUTO] = "auto",
					     [TREAT_REQUEST_REPLY] = "request-reply",
					     [TREAT_HTTP2] = "http2",
					     [TREAT_STREAM] = "stream" };
	char *equals = strchr(item, '='), every_port[] = "1-65535";
	AUTO_FREE char *name = text_trimmed(equals ? equals + 1 : item);

	if (equals)
		*equals = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(name, names[i]))
			return ports_add(rules, equals ? item : every_port, i);
	return "choose auto, request-reply, http2 or stream, for all ports or for each, as in "
	       "80=auto,443=request-reply";
}

/* Cuts the port off 10.0.0.1:80 or [::1]:80, and the brackets. */
static char *port_split(char **address)
{
	char *end = strchr(*address, **address == '[' ? ']' : ':');

	if (**address == '[' && end && (end[1] == ':' || !end[1])) {
		*end = '\0';
		(*address)++;
		return end[1] ? end + 2 : NULL;
	}
	if (!end || strchr(end + 1, ':'))
		return NULL;
	*end = '\0';
	return end + 1;
}

static const char *peer_add(struct rules *rules, char *item)
{
	const char *port_text = port_split(&item), *address = strsep(&item, "/");
	unsigned long long bits_max = strchr(address, ':') ? 128 : 32, bits = bits_max;
	struct peer_rule rule = { .at = endpoint_v4(0, 0) };
	__u16 port = 0;

	if ((bits_max == 32 ? inet_pton(AF_INET, address, &rule.at.addr[3]) :
			      inet_pton(AF_INET6, address, rule.at.addr)) != 1 ||
	    (item && !text_to_number(item, bits_max, &bits)) ||
	    (port_text && !port_parse(port_text, &port)))
		return "give a numeric address such as 10.0.0.7, 10.0.0.0/24, fd00::/8 or "
		       "10.0.0.7:6379; names are not looked up";
	if (rules->peer_count == PEER_RULES_MAX)
		return "the limit is 16 peers; a network such as 10.0.0.0/24 counts as one";

	rule.at.port = port;
	for (unsigned int bit = 0; bit < bits + 128 - bits_max; bit++)
		rule.mask[bit / 32] |= htonl(0x80000000 >> bit % 32);
	rules->peers[rules->peer_count++] = rule;
	return NULL;
}

static const char *comm_add(struct rules *rules, char *name)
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

static const char *broker_append(struct rules *rules, const char *address, __u16 port, __u32 mode)
{
	struct broker broker = { endpoint_v4(0, port), mode }, *slot = rules->brokers;

	if (inet_pton(AF_INET, address, &broker.at.addr[3]) != 1 &&
	    inet_pton(AF_INET6, address, broker.at.addr) != 1)
		return "give the numeric address that `ss -tn` shows; names are not looked up";
	for (; slot < rules->brokers + BROKERS_MAX && slot->mode; slot++)
		if (!memcmp(&slot->at, &broker.at, sizeof(broker.at)))
			return slot->mode == mode ?
				       NULL :
				       "one broker cannot both push and be pulled from";
	if (slot == rules->brokers + BROKERS_MAX)
		return "the limit is 16 brokers";
	*slot = broker;
	return NULL;
}

static const char *broker_add(struct rules *rules, char *item)
{
	AUTO_FREE char *where = text_trimmed(strsep(&item, "="));
	AUTO_FREE char *how = text_trimmed(item ?: "");
	__u32 mode =
		!strcasecmp(how, "push") ? INTAKE_PUSH : !strcasecmp(how, "pull") * INTAKE_PULL;
	char *address = where;
	const char *port_text = port_split(&address);
	__u16 port;

	if (!mode || !port_text || !port_parse(port_text, &port))
		return "write ADDR:PORT=push for RabbitMQ, or ADDR:PORT=pull for Redis, such as "
		       "10.0.0.7:6379=pull";
	if (strcasecmp(address, "localhost") != 0)
		return broker_append(rules, address, port, mode);
	return broker_append(rules, "127.0.0.1", port, mode) ?:
		       broker_append(rules, "::1", port, mode);
}

static const char *path_check(struct rules *rules, char *path)
{
	(void)rules;
	return *path ? NULL : "give a path";
}

static int list_add(struct rules *rules, const struct listed *listed)
{
	static const char *(*const adders[OPTIONS])(struct rules *, char *) = {
		[OPTION_PROTOCOL] = protocol_add,  [OPTION_IGNORE_PORT] = ignored_port_add,
		[OPTION_IGNORE_PEER] = peer_add,   [OPTION_IGNORE_PATH] = path_add,
		[OPTION_IGNORE_AGENT] = agent_add, [OPTION_IGNORE_COMM] = comm_add,
		[OPTION_CONSUMER] = broker_add,	   [OPTION_BUSY_FILE] = path_check,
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

/* So that the order of the flags does not matter: ignoring wins, then the narrower range. */
static int by_precedence(const void *left, const void *right)
{
	const struct port_rule *a = left, *b = right;
	int by_ignoring = (b->treatment == TREAT_IGNORE) - (a->treatment == TREAT_IGNORE);

	return by_ignoring ?: (a->last - a->first) - (b->last - b->first);
}

static int contradictions_check(const struct rules *rules)
{
	for (const struct port_rule *a = rules->ports; a < rules->ports + rules->port_count; a++)
		for (const struct port_rule *b = rules->ports; b < a; b++)
			if (!by_precedence(a, b) && a->first <= b->last && b->first <= a->last &&
			    a->treatment != b->treatment)
				return fail(-EINVAL, "--protocol names two protocols for one port");
	return 0;
}

int rules_build(struct rules *rules, const struct options *options)
{
	int err = 0;

	*rules = (struct rules){};
	for (size_t i = 0; i < ARRAY_SIZE(health_checkers) && !options->no_default_ignores; i++)
		sieve_add(&rules->agents, health_checkers[i], PATTERN_ANY_CASE);
	for (size_t i = 0; i < options->listed_count; i++)
		err = err ?: list_add(rules, &options->listed[i]);
	qsort(rules->ports, rules->port_count, sizeof(*rules->ports), by_precedence);
	return err ?: contradictions_check(rules);
}
