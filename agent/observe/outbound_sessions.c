// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The packet program removes an outbound session's summary at a FIN or an RST. A connection that
 * times out ends with neither, so over weeks the map would fill up if nothing swept it.
 */
#include <bpf/bpf.h>

#include "base/auto.h"
#include "base/duration.h"
#include "observe/target_private.h"

/* A sweep takes a system call for each session, so most samples do without. */
#define SWEEP_GAP_NS (2 * SECOND_NS)

static int sessions_fd(const struct observer *observer)
{
	return bpf_map__fd(observer->bpf->maps.outbound_sessions);
}

void outbound_sessions_list(struct observer *observer, struct ids *cookies)
{
	__u64 cookie;

	if (clock_now_ns() < observer->sweep_due_ns)
		return;
	observer->sweep_due_ns = clock_now_ns() + SWEEP_GAP_NS;
	/* The walk begins again if its key is removed, so it needs a limit. */
	for (void *after = NULL; cookies->count < OUTBOUND_SESSIONS_MAX &&
				 !bpf_map_get_next_key(sessions_fd(observer), after, &cookie);
	     after = &cookie)
		vector_append(cookies, cookie);
}

static int by_value(const void *left, const void *right)
{
	unsigned long long a = *(const unsigned long long *)left;
	unsigned long long b = *(const unsigned long long *)right;

	return (a > b) - (a < b);
}

/* Adds the connections that the latest sample found, and returns false if it may have missed any.
 */
static bool live_list(const struct observer *observer, struct ids *live)
{
	vector_each(target, &observer->targets) {
		if ((*target)->seen.counts.lost)
			return false;
		vector_each(out, &(*target)->found.evidence.outbound)
			vector_append(live, out->cookie);
	}
	return true;
}

void outbound_sessions_sweep(const struct observer *observer, const struct ids *cookies)
{
	AUTO(ids_free) struct ids live = {};

	if (!cookies->count || !live_list(observer, &live))
		return;
	if (live.count)
		qsort(live.items, live.count, sizeof(*live.items), by_value);
	vector_each(cookie, cookies)
		if (!live.count ||
		    !bsearch(cookie, live.items, live.count, sizeof(*live.items), by_value))
			bpf_map_delete_elem(sessions_fd(observer), cookie);
}
