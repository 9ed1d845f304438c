/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Plans the edit that tells a client to close after a response. One header line becomes
 * `Connection: close` or, if there is none to spare, the version becomes HTTP/1.0.
 */
#pragma once

#include "proto/http1/exchange.h"

/* The clock here is TAI, and servers cache their Date. */
#define DATE_SLACK_SECONDS 90

static bool date_is_now(const struct message *response, const struct chunk *chunk)
{
	__u32 late =
		(chunk->second_of_day + DAY_SECONDS + DATE_SLACK_SECONDS - response->date_second) %
		DAY_SECONDS;

	return late <= 2 * DATE_SLACK_SECONDS;
}

/*
 * On a connection that the parser joined midway, what looks like a head could be the rest of a body
 * that paused. So the head must come whole, right after the client's turn, once the service has
 * read that turn, and not with the date of some stored response. If we did not see the request, the
 * head must have a date.
 */
static bool head_is_genuine(const struct parser *parser, const struct chunk *chunk)
{
	const struct http1 *http = state_of(parser);

	if (parser->from_start || (http->in_step && !http->pipelines))
		return true;
	return !http->pipelines && chunk->client_spoke_last && chunk->seq == chunk->snd_una &&
	       !message_in_head(&http->response) &&
	       seq_distance(http->head_end_seq, chunk->copied_seq) >= 0 &&
	       (http->response.date.bytes ? date_is_now(&http->response, chunk) :
					    !(http->response_traits & TRAIT_UNSEEN));
}

/* A client that is told to close will not read the replies to what else it has sent. */
static bool response_is_last(const struct http1 *http)
{
	return http->asked == http->answered + message_in_head(&http->response) &&
	       !message_in_head(&http->request);
}

static bool response_closes(const struct parser *parser)
{
	const struct http1 *http = state_of(parser);

	return http->response.closes || response_ends_at_close(parser) ||
	       (http->is_1_0 && !http->response.keep_alive.bytes);
}

/* Returns the reason why this response must not be edited, or UNANNOUNCED_NOT. */
static enum unannounced response_obstacle(const struct parser *parser, const struct chunk *chunk)
{
	const struct http1 *http = state_of(parser);

	if (response_challenges(http))
		return UNANNOUNCED_CHALLENGE;
	if (!response_is_last(http))
		return UNANNOUNCED_PIPELINE;
	/* Told to close, curl and others abandon an upload that is still under way. */
	if (request_is_under_way(parser) || request_body_may_go_on(parser))
		return UNANNOUNCED_UPLOAD;
	/*
	 * An HTTP/1.0 client waits for an EOF that comes only at the next sample. With the gate
	 * open it would reconnect, and every request would wait that long.
	 */
	if (http->response_traits & TRAIT_1_0 && !chunk->gate_is_closed)
		return UNANNOUNCED_1_0;
	return head_is_genuine(parser, chunk) ? UNANNOUNCED_NOT : UNANNOUNCED_DOUBTED;
}

/*
 * The line must be new, and must travel in one packet. Otherwise a lost packet could be sent again
 * after the agent has gone, and the client would get half an edit.
 */
static bool line_is_editable(struct line line, const struct parser *parser,
			     const struct chunk *chunk, __u32 fresh_seq)
{
	__u32 first = line.seq - chunk->seq, last = first + line.bytes - 1;

	if (line.seq - fresh_seq >= parser->server.next_seq - fresh_seq)
		return false;
	return !chunk->packet_bytes || first / chunk->packet_bytes == last / chunk->packet_bytes;
}

/* HTTP/1.0 has no chunks, and Go's client hangs on a response that has both. */
static bool response_suits_1_0(const struct parser *parser)
{
	const struct message *response = &state_of(parser)->response;

	return !message_in_head(response) && !response->is_coded && !response->keep_alive.bytes;
}

/* Returns the bytes to overwrite, or an empty line if none will do. */
static struct line line_choose(const struct parser *parser, const struct chunk *chunk,
			       __u32 fresh_seq)
{
	const struct message *response = &state_of(parser)->response;
	/* Clients differ on two Connection headers that conflict, so Date is the second choice. */
	struct line line = response->keep_alive.bytes ? response->keep_alive : response->date;

	if (line.bytes >= sizeof(ANNOUNCEMENT) - 1 && line.bytes <= EDIT_BYTES_MAX &&
	    line_is_editable(line, parser, chunk, fresh_seq))
		return line;
	line = (struct line){ state_of(parser)->status_seq + MINOR_VERSION_AT, 1 };
	if (response_suits_1_0(parser) && line_is_editable(line, parser, chunk, fresh_seq))
		return line;
	return (struct line){};
}

/* Call this after a chunk that has part of a head. Nothing before `fresh_seq` can be changed. */
STANDALONE int announcement_plan(struct parser *parser, const struct chunk *chunk, __u32 fresh_seq)
{
	struct announcement *close;
	struct edit *edit;
	struct line line;
	__u32 head;

	if (!parser || !chunk || state_of(parser)->status < 200)
		return false;
	close = &parser->close;
	close->tried |= !response_challenges(state_of(parser));
	close->unannounced =
		response_closes(parser) ? UNANNOUNCED_NOT : response_obstacle(parser, chunk);
	if (response_closes(parser) || close->unannounced)
		return false;

	head = parser->response_heads + message_in_head(&state_of(parser)->response);
	edit = state_of(parser)->response.keep_alive.bytes ? &close->keep_alive : &close->fallback;
	if (chunk->depth)
		edit = &close->in_tls;
	line = line_choose(parser, chunk, fresh_seq);
	if (!line.bytes || chunk->acked_bytes < edit->until_bytes) {
		close->unannounced =
			close->told_head == head ? UNANNOUNCED_NOT : UNANNOUNCED_NO_ROOM;
		return false;
	}
	edit->line = line;
	edit->until_bytes = chunk_written(chunk, line.seq + line.bytes);
	close->planned_head = head;
	/* A packet is always edited. A library may never show us a copy of its plaintext. */
	if (!chunk->depth)
		announcement_note(close, edit, head);
	else if (close->told_head != head)
		close->unannounced = UNANNOUNCED_NO_COPY;
	return true;
}
