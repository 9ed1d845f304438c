// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Keeps the drain on the terms that merge.c picks, and rejects a caller whose terms fail. */
#include "join/leader_private.h"
#include "join/merge.h"

/* Returns the member that made the request, or the founder if no member has it now. */
static struct member *member_of(const struct leader *leader, const struct drain_request *request)
{
	vector_each(member, &leader->members)
		if ((*member)->request == request)
			return *member;
	return founder_of(leader);
}

void arbiter_abandon_joiners(struct leader *leader)
{
	vector_each(member, &leader->members)
		if (*member != founder_of(leader))
			(*member)->request = NULL;
}

/* The drain cannot outlive a founder that fails, and must not act on stale terms meanwhile. */
void arbiter_reject(struct member *member)
{
	struct leader *leader = member->leader;

	member_send_error(member, failure_text());
	if (member != founder_of(leader))
		return;
	arbiter_abandon_joiners(leader);
	leader->in_force = NULL;
	drain_abort(leader->drain, "the caller that began it has failed or gone");
}

static struct merged members_merge(struct leader *leader)
{
	struct drain_requests requests = {};
	struct merged merged;

	vector_each(member, &leader->members)
		if (member_is_waiting(*member))
			vector_append(&requests, (*member)->request);
	merged = requests_merge(&requests, drain_report(leader->drain));
	vector_free(&requests);
	return merged;
}

/* Only one caller is asked to lead at a time, since two would each replace the lock. */
static bool successor_is_on_its_way(const struct leader *leader)
{
	vector_each(member, &leader->members)
		if ((*member)->was_asked_to_lead && member_is_waiting(*member))
			return true;
	return false;
}

void arbiter_update(struct leader *leader)
{
	while (member_is_waiting(founder_of(leader))) {
		struct merged merged = members_merge(leader);
		const struct drain_request *request = merged.in_force;
		struct drain_terms terms = { &request->options, request->asked_ns,
					     request->sole_victim };

		if (merged.successor && !successor_is_on_its_way(leader))
			member_ask_to_lead(member_of(leader, merged.successor),
					   drain_report(leader->drain));
		if (request == leader->in_force)
			return;
		if (drain_set_terms(leader->drain, &terms))
			arbiter_reject(member_of(leader, request));
		else
			leader->in_force = request;
	}
}

bool arbiter_fall_back(struct leader *leader)
{
	struct member *member = member_of(leader, leader->in_force);

	if (member == founder_of(leader)) {
		arbiter_abandon_joiners(leader);
		return false;
	}
	arbiter_reject(member);
	arbiter_update(leader);
	return true;
}
