// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Says what a gate does to new connections, for --verbose. */
#include "gate/gate_private.h"
#include "policy/work_words.h"

static const char *entry_fate(const struct gate *gate, const struct gate_entry *entry)
{
	if (entry->awaits_cookies)
		return "have their SYNs dropped, until its SYN cookies have come back";
	if (entry->address.sibling_count)
		return "go to another service that listens there";
	if (gate->holds)
		return "are kept waiting for a successor";
	return entry->address.listener_count ? "are refused" :
					       "pass, as they are another service's";
}

void gate_explain_entry(const struct gate *gate, const struct tcp_gate *tcp,
			const struct gate_entry *entry)
{
	gate_say(gate, "new connections to %s%s %s (network namespace %u)",
		 endpoint_string(&entry->key.at).text,
		 entry->address.is_proxied ? ", a published port," : "", entry_fate(gate, entry),
		 tcp->netns);
}

void gate_explain_state(const struct gate *gate)
{
	static const char *const texts[] = {
		[GATE_STATE_OPEN] = "open, so new connections come in",
		[GATE_STATE_CLOSED] = "closed",
		[GATE_STATE_HOLDING] = "closed, and holding new connections",
	};

	gate_say(gate, "%s", texts[gate->state]);
}

void gate_explain(const struct gate *gate)
{
	if (gate->state != GATE_STATE_OPEN)
		vector_each(tcp, &gate->tcp)
			vector_each(entry, &tcp->entries)
				gate_explain_entry(gate, tcp, entry);
	gate_explain_state(gate);
}
