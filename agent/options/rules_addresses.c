// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The rules that match addresses: ports, peers and brokers. */
#include <arpa/inet.h>
#include <string.h>

#include "base/auto.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "options/rules_private.h"

#define PORT_MAX 65535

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

const char *ignored_port_add(struct rules *rules, char *range)
{
	return ports_add(rules, range, TREAT_IGNORE);
}

const char *protocol_add(struct rules *rules, char *item)
{
	static const char *const names[] = { [TREAT_AUTO] = "auto",
					     [TREAT_REQUEST_REPLY] = "request-reply",
					     [TREAT_HTTP2] = "http2",
					     [TREAT_STREAM] = "stream" };
	char *equals = strchr(item, '='), every_port[] = "1-65535";
	AUTO_FREE char *name = text_trimmed(equals ? equals + 1 : item);
	struct suggestion near = { .typed = name };
	static _Thread_local struct string advice;

	if (equals)
		*equals = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcasecmp(name, names[i]))
			return ports_add(rules, equals ? item : every_port, i);
		suggestion_offer(&near, names[i]);
	}
	advice = suggestion_or(
		&near, "",
		"choose auto, request-reply, http2 or stream, for all ports or for each, as in "
		"80=auto,443=request-reply");
	return advice.text;
}

/* Splits 10.0.0.1:80 or [::1]:80 in place, and removes the brackets. Returns the port's text. */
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

const char *peer_add(struct rules *rules, char *item)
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

static const char *broker_append(struct rules *rules, const char *address, __u16 port, __u32 mode)
{
	enum protocol protocol = mode == BROKER_PUSH ? PROTOCOL_AMQP : PROTOCOL_REDIS;
	struct broker broker = { endpoint_v4(0, port), mode, protocol }, *slot = rules->brokers;

	if (inet_pton(AF_INET, address, &broker.at.addr[3]) != 1 &&
	    inet_pton(AF_INET6, address, broker.at.addr) != 1)
		return "give the numeric address that `ss -tn` shows; names are not looked up";
	for (; slot < rules->brokers + BROKERS_MAX && slot->mode; slot++)
		if (!memcmp(&slot->at, &broker.at, sizeof(broker.at)))
			return slot->mode == mode ?
				       NULL :
				       "one broker cannot both push and be pulled from";
	if (slot == rules->brokers + BROKERS_MAX)
		return "the limit is 16 brokers; localhost counts as two";
	*slot = broker;
	return NULL;
}

const char *broker_add(struct rules *rules, char *item)
{
	AUTO_FREE char *where = text_trimmed(strsep(&item, "="));
	AUTO_FREE char *how = text_trimmed(item ?: "");
	__u32 mode =
		!strcasecmp(how, "push") ? BROKER_PUSH : !strcasecmp(how, "pull") * BROKER_PULL;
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

/* The order of the flags must not matter, so ignoring wins first, and then the narrower range. */
static int by_precedence(const void *left, const void *right)
{
	const struct port_rule *a = left, *b = right;
	int by_ignoring = (b->treatment == TREAT_IGNORE) - (a->treatment == TREAT_IGNORE);

	return by_ignoring ?: (a->last - a->first) - (b->last - b->first);
}

int ports_order(struct rules *rules)
{
	qsort(rules->ports, rules->port_count, sizeof(*rules->ports), by_precedence);
	for (const struct port_rule *a = rules->ports; a < rules->ports + rules->port_count; a++)
		for (const struct port_rule *b = rules->ports; b < a; b++)
			if (!by_precedence(a, b) && a->first <= b->last && b->first <= a->last &&
			    a->treatment != b->treatment)
				return fail(-EINVAL, "--protocol names two protocols for one port");
	return 0;
}
