// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/words.h"

#include <string.h>

const char *const outcome_names[] = {
	[OUTCOME_DRAINED] = "drained", [OUTCOME_FORCED] = "forced", [OUTCOME_LEFT] = "left",
	[OUTCOME_ABORTED] = "aborted", [OUTCOME_ERROR] = "error",
};

const char *const state_names[] = {
	[STATE_SERVING] = "serving",	 [STATE_EMPTY] = "empty", [STATE_DRAINING] = "draining",
	[STATE_SUSPENDED] = "suspended", [STATE_LEFT] = "left",
};

enum outcome outcome_find(const char *name)
{
	enum outcome outcome = OUTCOME_DRAINED;

	while (outcome < OUTCOME_ERROR && strcmp(outcome_names[outcome], name ?: "") != 0)
		outcome++;
	return outcome;
}

struct string certainty_string(const struct account *account, const struct works *doubts)
{
	uint32_t lost = account_lost(account), held = account->loss_counts[LOSS_HELD_BACK];

	if (held)
		return string_format("%s went unanswered; %u never reached the service.",
				     counted(lost, "request").text, held);
	if (lost)
		return string_format("%s went unanswered.", counted(lost, "request").text);
	if (doubts->count)
		return string_format(
			"No request was seen to go unanswered, but that is not certain: "
			"%s%s%s in doubt.",
			counted(doubts->count, "thing").text,
			doubts->count == BLOCKERS_MAX ? " or more" : "",
			doubts->count == 1 ? " is" : " are");
	return string_format("No request was lost, and nothing is in doubt.");
}

struct string hint_string(const struct drain_report *report)
{
	const struct found_work *oldest = &report->seen.blockers[0];

	if (report->no_pause_port)
		return string_format("clients of port %u keep sending, and leave no pause. If all "
				     "of them speak HTTP/1, use --protocol %u=request-reply: each "
				     "client's next request then fails, and is never run. With "
				     "HTTP/2 or a database's protocol, that would cut work",
				     report->no_pause_port, report->no_pause_port);
	if (!report->timed_out || !report->seen.blocker_count || !oldest->guess ||
	    oldest->guess == GUESS_HIDDEN_CALL)
		return (struct string){};
	if (oldest->guess == GUESS_SHORT_WORD)
		return string_format("%s has been silent since before the drain, and its client's "
				     "last bytes were as few as an idle HTTP/2 client's. If that "
				     "port speaks HTTP/2, use --protocol %u=http2",
				     blocker_who(oldest).text, oldest->local.port);
	return string_format(
		"%s has been silent since before the drain, and its client spoke last. "
		"If that was a slow request, a longer --timeout would let it finish",
		blocker_who(oldest).text);
}
