// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connections to a broker named by --consumer: has intake stopped, and is the last job done? */
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "policy/jobs_private.h"

/* The frames of an empty message are longer; a broker's other replies are mostly shorter. */
#define DELIVERY_BYTES_MIN 64
/* A broker with a full queue replaces an acknowledged message within this time. */
#define REFILL_NS (100 * MS_NS)

enum intake_mode rules_broker_mode(const struct rules *rules, const struct endpoint *peer)
{
	for (size_t i = 0; i < BROKERS_MAX && rules->brokers[i].mode; i++)
		if (!memcmp(&rules->brokers[i].at, peer, sizeof(*peer)))
			return rules->brokers[i].mode;
	return INTAKE_NONE;
}

static struct intake_state state_of(const struct hearing *hearing, const struct found_outbound *out)
{
	vector_each(note, &hearing->jobs->intakes)
		if (note->cookie == out->cookie)
			return note->state;
	return (struct intake_state){};
}

static void consumer_note(struct hearing *hearing, const struct found_outbound *out,
			  const char *detail, bool holds)
{
	const struct process_view *process =
		process_view_find(&hearing->processes, out->through.pid);
	struct found_work work = work_of(WORK_CONSUMER, process->pid, process->comm,
					 MIN(out->spoke_ago_ns, out->heard_ago_ns), detail);

	work.peer = out->peer;
	hearing_note(hearing, &work, holds);
}

static bool presumption_holds(const struct hearing *hearing, uint64_t since_ns)
{
	const struct job_rule *rule = &hearing->jobs->rule;

	return hearing->now_ns < time_after(MAX(since_ns, rule->asked_ns), rule->presume_ns);
}

static bool push_owes_acknowledgement(const struct hearing *hearing,
				      const struct found_outbound *out,
				      const struct intake_state *state)
{
	if (!state->has_acknowledged && !out->spoke_last)
		return out->last_heard_bytes >= DELIVERY_BYTES_MIN;
	/* It acknowledged just before the gate closed, and may have more in hand. */
	if (!state->has_acknowledged)
		return state->holds &&
		       hearing->now_ns - out->spoke_ago_ns + REFILL_NS > state->withheld_ns;
	/* Deliveries are numbered, so those between the two are with the consumer. */
	return state->holds && state->acknowledged.number &&
	       state->acknowledged.channel == state->withheld.channel &&
	       state->acknowledged.number + 1 < state->withheld.number;
}

static void push_weigh(struct hearing *hearing, const struct found_outbound *out,
		       const struct intake_state *state)
{
	if (out->state != TCP_ESTABLISHED)
		return;
	if (out->unread_bytes >= DELIVERY_BYTES_MIN)
		consumer_note(hearing, out, "has unread messages from", true);
	else if (out->unacked_bytes && out->write_seq != state->dropped_ack)
		consumer_note(hearing, out, "is still sending to", true);
	else if (state->asks && state->holds)
		consumer_note(hearing, out, "is stalled behind a withheld message from", true);
	else if (state->asks)
		upstream_weigh_wait(hearing, out);
	else if (push_owes_acknowledgement(hearing, out, state))
		consumer_note(hearing, out, "has yet to acknowledge a message from",
			      presumption_holds(hearing, state->worked_ns));
}

/* True if it is in a fetch, held or not. */
static bool pull_weigh(struct hearing *hearing, const struct found_outbound *out,
		       const struct intake_state *state)
{
	bool is_half_closed = out->state == TCP_FIN_WAIT1 || out->state == TCP_FIN_WAIT2;

	if (is_half_closed) {
		consumer_note(hearing, out, "awaits the end of its fetch from", true);
		return true;
	}
	if (out->state != TCP_ESTABLISHED)
		return false;
	if (state->holds_fetch) {
		if (out->unsent_bytes > state->held_bytes)
			consumer_note(hearing, out, "is stalled behind its withheld fetch from",
				      true);
		return true;
	}
	if (out->unsent_bytes) {
		consumer_note(hearing, out, "is still sending to", true);
	} else if (out->spoke_last && !state->has_spoken) {
		/* It asked before the gate closed, and may be handed a message at any moment. */
		consumer_note(hearing, out, "is waiting for a message from", true);
		vector_append(&hearing->jobs->idle_fetches, *out);
		return true;
	} else {
		upstream_weigh_wait(hearing, out);
	}
	return false;
}

static bool is_pulling(const struct hearing *hearing, const struct found_outbound *out)
{
	const struct process_view *process =
		process_view_find(&hearing->processes, out->through.pid);

	return process && !process->is_ignored && out->state == TCP_ESTABLISHED &&
	       rules_broker_mode(hearing->jobs->rule.rules, &out->peer) == INTAKE_PULL;
}

/*
 * A worker is done when it asks for more. If no process does, intake has not been stopped; if
 * another has, this one may use the broker for something else.
 */
static void pull_weigh_silent(struct hearing *hearing, struct ids *accounted)
{
	bool nobody_fetches = !accounted->count;

	vector_each(out, &hearing->evidence->outbound) {
		if (!is_pulling(hearing, out) || ids_contain(accounted, out->through.pid))
			continue;
		vector_append(accounted, out->through.pid);
		consumer_note(hearing, out, "has yet to ask for another message from",
			      nobody_fetches ||
				      presumption_holds(hearing, state_of(hearing, out).worked_ns));
	}
}

void consumers_weigh(struct hearing *hearing)
{
	AUTO(ids_free) struct ids fetching = {};

	hearing->jobs->idle_fetches.count = 0;
	vector_each(note, &hearing->jobs->intakes)
		hearing->seen->active_ns = MAX(hearing->seen->active_ns, note->state.worked_ns);

	vector_each(out, &hearing->evidence->outbound) {
		enum intake_mode mode = rules_broker_mode(hearing->jobs->rule.rules, &out->peer);
		const struct process_view *process =
			process_view_find(&hearing->processes, out->through.pid);
		struct intake_state state;

		if (!mode || !process || process->is_ignored)
			continue;
		state = state_of(hearing, out);
		hearing->seen->broker_connections++;
		if (out->is_foreign)
			consumer_note(hearing, out, "connected in another cgroup, out of reach, to",
				      true);
		else if (mode == INTAKE_PUSH)
			push_weigh(hearing, out, &state);
		else if (pull_weigh(hearing, out, &state))
			vector_append(&fetching, out->through.pid);
	}
	pull_weigh_silent(hearing, &fetching);
}
