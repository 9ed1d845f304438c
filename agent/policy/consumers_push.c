// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A consumer that is pushed to is done when it has acknowledged all that it was given. */
#include <netinet/tcp.h>

#include "policy/jobs_private.h"

/* Few messages are shorter than the first, and few other replies, even in TLS, reach the second. */
#define DELIVERY_BYTES_MIN 64
#define DELIVERY_BYTES_USUAL 96
/* A broker with a full queue replaces an acknowledged message within this time. */
#define REFILL_NS (100 * MS_NS)

enum debt { DEBT_NONE, DEBT_UNKNOWN, DEBT_LIKELY, DEBT_CERTAIN };

/* From the last thing that happened before the gate closed. */
static enum debt first_debt(struct hearing *hearing, const struct found_outbound *out,
			    const struct intake_state *state)
{
	struct ids *owing = &hearing->jobs->owing;
	__u32 heard_bytes = out->spoke_last ? 0 : out->last_heard_bytes;

	/* Remembered, as the next heartbeat or confirm will hide it. */
	if (ids_contain(owing, out->inode))
		return DEBT_CERTAIN;
	if (heard_bytes >= DELIVERY_BYTES_USUAL && !state->worked_ns) {
		vector_append(owing, out->inode);
		return DEBT_CERTAIN;
	}
	/* Or it acknowledged just before, and may have more in hand. */
	if (heard_bytes >= DELIVERY_BYTES_MIN ||
	    (state->holds && hearing->now_ns - out->spoke_ago_ns + REFILL_NS > state->withheld_ns))
		return DEBT_LIKELY;
	return DEBT_UNKNOWN;
}

static enum debt push_debt(struct hearing *hearing, const struct found_outbound *out,
			   const struct intake_state *state)
{
	if (!state->has_acknowledged)
		return first_debt(hearing, out, state);
	if (state->asks)
		return DEBT_LIKELY;
	if (!state->holds || !state->acknowledged.number || !state->withheld.number ||
	    state->acknowledged.channel != state->withheld.channel)
		return DEBT_UNKNOWN;
	/* Deliveries are numbered, so those between the two are with the consumer. */
	return state->acknowledged.number + 1 < state->withheld.number ? DEBT_CERTAIN : DEBT_NONE;
}

void push_weigh(struct hearing *hearing, const struct found_outbound *out)
{
	struct intake_state state = consumer_state(hearing, out);
	enum debt debt = push_debt(hearing, out, &state);

	if (out->state != TCP_ESTABLISHED)
		return;
	if (state.asks)
		upstream_weigh_wait(hearing, out);

	if (out->unread_bytes >= DELIVERY_BYTES_MIN)
		consumer_note(hearing, out, "has unread messages from", true);
	else if (out->unacked_bytes && out->write_seq != state.dropped_ack)
		consumer_note(hearing, out, "is still sending to", true);
	else if (state.asks && state.holds)
		consumer_note(hearing, out, "is stalled behind a withheld message from", true);
	else if (debt == DEBT_CERTAIN)
		consumer_note(hearing, out, "has yet to acknowledge a message from", true);
	else if (debt != DEBT_NONE)
		consumer_note(hearing, out, "may have a message in hand from",
			      debt == DEBT_LIKELY && consumer_presumed(hearing, state.worked_ns));
}
