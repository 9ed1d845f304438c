// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/merge.h"

#include <sys/param.h>

#include "options/rules.h"

/* A preStop hook has to return in time, and loses little if the leader was only slow. */
#define SILENCE_WHEN_WAIT_IS_DUE_NS (2 * SECOND_NS)

static bool request_is_stronger(const struct drain_request *request,
				const struct drain_request *than)
{
	return options_strength(&request->options) > options_strength(&than->options);
}

static bool leader_can_run(const struct drain_request *founder, const struct drain_request *request,
			   const struct drain_report *report)
{
	bool is_stopping = report->options && options_strength(report->options) >= STRENGTH_STOP;

	/* A stop that is under way stays with its leader, as moving it could repeat the signal. */
	if (report->signal || (is_stopping && request->options.now))
		return true;
	return !request->has_env ||
	       exec_env_covers(&founder->env, &request->env, &request->options);
}

struct merged requests_merge(const struct drain_requests *requests,
			     const struct drain_report *report)
{
	const struct drain_request *founder = requests->items[0];
	const struct drain_request *strongest = founder, *in_force = founder;

	vector_each(request, requests) {
		if (request_is_stronger(*request, strongest))
			strongest = *request;
		if (request_is_stronger(*request, in_force) &&
		    leader_can_run(founder, *request, report))
			in_force = *request;
	}
	return (struct merged){ in_force, strongest == in_force ? NULL : strongest };
}

bool successor_must_wait(const struct snapshot *seen, const struct rules *rules,
			 uint64_t replaced_ns)
{
	for (size_t i = 0; i < seen->blocker_count; i++) {
		const struct found_work *work = &seen->blockers[i];

		if ((work->kind == WORK_REQUEST || work->kind == WORK_RESPONSE) &&
		    seen->taken_ns <= time_after(replaced_ns, work->age_ns) &&
		    rules_await(rules, &work->peer, work->local.port))
			return true;
	}
	return false;
}

bool joiner_is_overdue(const struct drain_request *request, uint64_t now_ns)
{
	return request->options.verb == VERB_WAIT &&
	       now_ns >= time_after(request->asked_ns, request->options.timeout_ns);
}

bool joiner_is_unserved(const struct drain_request *request, const struct drain_report *report)
{
	return report->options && !report->exited && !report->signal &&
	       options_strength(&request->options) > options_strength(report->options);
}

bool joiner_is_served(const struct drain_request *request, const struct drain_report *report,
		      uint64_t now_ns)
{
	return request->options.verb == VERB_WAIT && report->paused == PAUSED_DRAINED &&
	       !snapshot_inflight(&report->seen) && !report->seen.incomplete &&
	       now_ns >= time_after(request->asked_ns, request->options.min_wait_ns);
}

/* A silent leader enforces nobody's timeout, so each caller keeps its own. */
uint64_t joiner_give_up_ns(const struct drain_request *request, uint64_t heard_ns)
{
	uint64_t deadline_ns = time_after(request->asked_ns, request->options.timeout_ns);
	uint64_t silence_ns = request->options.verb == VERB_WAIT ? SILENCE_WHEN_WAIT_IS_DUE_NS :
								   SILENCE_WHEN_LEAVING_NS;

	if (request->is_withdrawn)
		return heard_ns + SILENCE_WHEN_LEAVING_NS;
	return MIN(MAX(deadline_ns, heard_ns + silence_ns), heard_ns + SILENCE_MAX_NS);
}
