// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/last_fetches.h"

#include <string.h>

#include "policy/broker_conn.h"

void last_fetches_note(struct last_fetches *fetches, const struct jobs *jobs)
{
	fetches->count = 0;
	if (!jobs->is_known_idle)
		return;
	vector_each(out, &jobs->idle_fetches)
		vector_append(fetches, ((struct last_fetch){ out->cookie,
							     (__u32)out->received_bytes, false }));
}

/* A close proves nothing, as the broker may have sent a message before it learnt of the close. */
static bool fetch_brought_nothing(const struct last_fetch *fetch, const struct consumer_conn *state)
{
	return state->came_empty && state->came_empty_at == fetch->received_bytes &&
	       !state->is_waiting && !state->has_message;
}

void last_fetches_review(struct last_fetches *fetches, const struct jobs *jobs,
			 struct snapshot *seen)
{
	bool are_harmless = fetches->count;

	vector_each(fetch, fetches) {
		const struct consumer_conn *state = jobs_consumer_conn(jobs, fetch->cookie);

		/* The gate forgets a connection after the first sample that finds it closed. */
		if (state)
			fetch->brought_nothing = fetch_brought_nothing(fetch, state);
		are_harmless &= fetch->brought_nothing;
	}
	for (size_t i = 0; i < seen->nonblocking_count; i++)
		if (!strcmp(seen->nonblocking[i].name, WAITING_FETCH_TEXT) &&
		    seen->nonblocking[i].kind == WORK_CONSUMER)
			seen->nonblocking[i].is_harmless = are_harmless;
}
