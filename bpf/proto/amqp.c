// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* AMQP 0-9-1. The parts of this parser are in amqp/. */
#include "proto/amqp/classify.h"
#include "proto/amqp/frames.h"

/* A consumer of unknown mode that has acknowledged none of this many is taken never to do so. */
#define UNACKNOWLEDGED_MAX 32

/* In mid-stream, the chunk must begin with a whole method frame or a heartbeat. */
static __u32 detect(const struct peek *peek)
{
	const __u8 *head = peek->head;
	__u32 bytes = big_endian(head + 3, 4);

	if (peek->is_first)
		return peek->from_client && BEGINS(head, AMQP_GREETING) ?
			       MATCH_JOINS | MATCH_DISTINCT :
			       0;
	if (BEGINS(head, "\x08\0\0\0\0\0\0\xce"))
		return MATCH_JOINS;
	if (!frame_method(head) || head[1] || head[4] || bytes < METHOD_BYTES)
		return 0;
	bytes += AMQP_HEADER_BYTES + 1;
	if (bytes > peek->bytes ||
	    (bytes == peek->bytes && peek->tail[PEEK_TAIL_BYTES - 1] != AMQP_FRAME_END))
		return 0;
	return MATCH_JOINS;
}

static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	(void)predecessor;
	if (!chunk->from_client || chunk->received_bytes)
		client_join(parser, &state_of(parser)->peer, chunk);
}

static __always_inline __u32 deliveries_awaited(const struct channels *all, __u32 open)
{
	return all->acknowledges || open <= UNACKNOWLEDGED_MAX ? open : 0;
}

/* Channels that share a slot spoil each other's counts, so their confirms are no proof. */
static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct amqp *amqp = state_of(parser);
	const struct channels *all = &amqp->channels;
	struct channel_totals open = channels_total(all);
	__u32 requests = (all->asked != all->answered) + (all->share_slots ? 0 : open.publishes);

	if (!amqp->is_proven)
		return false;
	client_pending(&amqp->peer, deliveries_awaited(all, open.deliveries), owed);
	owed->arriving = !requests && reader_is_in_message(&amqp->client);
	owed->requests = requests + owed->arriving;
	owed->responding = reader_is_in_message(&amqp->server);
	owed->in_transaction = all->in_tx;
	owed->presumed |= all->share_slots && open.publishes;
	owed->may_resume |= channels_may_be_in_tx(all) && !all->has_waited_for_commit;
	owed->unverified |= channels_may_be_in_tx(all) || all->share_slots;
	return true;
}

static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct amqp *amqp = state_of(parser);
	const struct channels *all = &amqp->channels;
	__u32 open = deliveries_awaited(all, channels_total(all).deliveries);
	bool may_commit = channels_may_be_in_tx(all) && !all->has_waited_for_commit;

	summary->protocol = PROTOCOL_AMQP;
	summary->is_established = summary->is_exact = amqp->is_proven;
	client_describe(&amqp->peer, summary);
	summary->may_let_go = all->has_worked && !all->in_tx && !may_commit &&
			      !reader_is_in_message(&amqp->client) &&
			      !client_is_awaited(&amqp->peer, open);
}

/* A get is never a result, and a commit may end a transaction that began before the attach. */
static enum meaning classify_request(source_t *source, struct parser *parser,
				     const struct chunk *chunk)
{
	struct broker_client *peer = &state_of(parser)->peer;
	const struct channels *all = &state_of(parser)->channels;
	__u8 head[AMQP_ARGUMENTS] = {};
	__u32 method;

	chunk_copy_head(source, chunk, head, sizeof(head));
	method = frame_method(head);
	if (head[0] == AMQP_HEARTBEAT)
		return MEANS_HEARTBEAT;
	if (method_acknowledges(method) || method_says_goodbye(method) || method == TX_COMMIT ||
	    method == TX_ROLLBACK || method == CHANNEL_FLOW_OK)
		return MEANS_DONE;
	if (method == BASIC_PUBLISH && client_is_one_way(peer) && !channels_with_confirms(all))
		return MEANS_DONE;
	peer->is_held |= method == BASIC_GET;
	return client_classify_work(peer, chunk);
}

/* A commit, a rollback and the end of a close have no arguments. */
static enum meaning classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes)
{
	struct broker_client *peer = &state_of(parser)->peer;

	if (bytes == AMQP_HEARTBEAT_BYTES)
		return MEANS_HEARTBEAT;
	if (bytes == AMQP_ARGUMENTS + 1 || bytes == AMQP_ACK_BYTES ||
	    (client_is_one_way(peer) && !channels_with_confirms(&state_of(parser)->channels)))
		return MEANS_DONE;
	return client_classify_work(peer, chunk);
}

DEFINE_PROTOCOL(amqp, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct amqp), .begin = begin, .parse = parse,
		.classify = classify, .classify_request = classify_request,
		.classify_record = classify_record);
