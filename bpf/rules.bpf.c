// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "rules.h"

static bool peer_matches(const struct peer_rule *rule, const struct endpoint *peer)
{
	__u32 differs = 0;

	for (int i = 0; i < 4; i++)
		differs |= (rule->at.addr[i] ^ peer->addr[i]) & rule->mask[i];
	return !differs && (!rule->at.port || rule->at.port == peer->port);
}

__noinline int rules_treat(const struct rules *rules, __u32 port, const struct endpoint *peer)
{
	if (!rules || !peer)
		return TREAT_AUTO;
	for (__u32 i = 0; i < PEER_RULES_MAX && i < rules->peer_count; i++)
		if (peer_matches(&rules->peers[i], peer))
			return TREAT_IGNORE;
	for (__u32 i = 0; i < PORT_RULES_MAX && i < rules->port_count; i++)
		if (port >= rules->ports[i].first && port <= rules->ports[i].last)
			return (int)rules->ports[i].treatment;
	return TREAT_AUTO;
}
