// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "talk.h"

#define DAY_SECONDS 86400
/* The clock here is TAI, and servers cache their Date. */
#define DATE_SLACK_SECONDS 90

static bool date_is_now(const struct message *response, const struct passage *passage)
{
	__u32 late = (passage->second_of_day + DAY_SECONDS + DATE_SLACK_SECONDS -
		      response->date_second) %
		     DAY_SECONDS;

	return late <= 2 * DATE_SLACK_SECONDS;
}

/*
 * On a connection met half way, what looks like a head could be the rest of a body that paused. So
 * it must come whole, right after the client's turn, once the service has read that turn, and not
 * with the date of some stored response. If we did not see the request, it must have a date.
 */
static bool head_is_genuine(const struct talk *talk, const struct passage *passage)
{
	const struct http1 *http = &talk->http1;

	if (talk->from_birth || (http->in_step && !http->pipelines))
		return true;
	return !http->pipelines && passage->owed && passage->seq == passage->snd_una &&
	       !message_in_head(&http->response) &&
	       seq_distance(http->head_end_seq, passage->copied_seq) >= 0 &&
	       (http->response.date.bytes ? date_is_now(&http->response, passage) :
					    !(http->response_traits & TRAIT_UNSEEN));
}

/* A client that is told to close will not read the replies to what else it has sent. */
static bool response_is_last(const struct http1 *http)
{
	return http->asked == http->answered + message_in_head(&http->response) &&
	       !message_in_head(&http->request);
}

__noinline int announcement_plan(struct talk *talk, const struct passage *passage, __u32 fresh_seq)
{
	const struct message *response;
	struct edit *edit;
	struct line line;

	if (!talk || !passage || talk->http1.status < 200)
		return false;
	response = &talk->http1.response;
	talk->close.tried = true;

	/* Clients disagree about two Connection headers that do, so Date is the second choice. */
	edit = response->keep_alive.bytes ? &talk->close.keep_alive : &talk->close.date;
	line = response->keep_alive.bytes ? response->keep_alive : response->date;
	if (passage->acked_bytes < edit->until_bytes || response->closes ||
	    (talk->http1.is_1_0 && !response->keep_alive.bytes) ||
	    line.bytes < sizeof(ANNOUNCEMENT) - 1 || line.bytes > EDIT_BYTES_MAX ||
	    line.seq - fresh_seq >= talk->out.next_seq - fresh_seq ||
	    !response_is_last(&talk->http1) || !head_is_genuine(talk, passage))
		return false;

	edit->line = line;
	edit->until_bytes = passage_written(passage, line.seq + line.bytes);
	return true;
}
