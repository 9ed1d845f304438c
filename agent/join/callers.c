// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A leader's side of the join protocol: what it does as callers arrive, ask and leave. */
#include "base/duration.h"
#include "base/explain.h"
#include "join/hello.h"
#include "join/leader_private.h"
#include "join/lock.h"
#include "join/merge.h"
#include "join/peer.h"
#include "report/plain.h"

/* Sends an ending to this caller only. The drain goes on if somebody else has started it. */
static void member_let_go(struct member *member, enum outcome outcome, bool timed_out)
{
	struct drain_report report = *drain_report(member->leader->drain);

	report.options = &member->request->options;
	report_conclude(&report, outcome);
	report.timed_out = timed_out;
	report.continues = member->leader->in_force;
	member_send_ending(member, &report);
}

static void member_leave(struct member *member)
{
	struct leader *leader = member->leader;

	if (member == founder_of(leader) && leader->in_force) {
		arbiter_abandon_joiners(leader);
		drain_abort(leader->drain, "the caller that began it was interrupted, or gave up");
		return;
	}
	if (member->request)
		member_let_go(member, OUTCOME_ABORTED, false);
	member_disconnect(member);
	arbiter_update(leader);
}

/* A successor shuts down its side of the wire once it has replaced our lock. */
static void member_hang_up(struct member *member)
{
	struct leader *leader = member->leader;

	/* The drain ends as it would have in the founder's own process: with no report. */
	if (member == founder_of(leader) && leader->founder_left) {
		arbiter_reject(member);
		return;
	}
	if (!member->was_asked_to_lead || !lock_was_replaced(leader->lock_fd) || leader->witness ||
	    !member->request || !founder_of(leader)->wire) {
		member_leave(member);
		return;
	}
	leader->witness = witness_new(leader->loop, leader->observer, leader->group,
				      &member->request->options, wire_detach(&member->wire));
	member_tell_replaced(founder_of(leader));
}

/*
 * A caller of version 0.1.0 cannot be asked to lead, and its --busy-file may name another file in
 * our mount namespace.
 */
static int busy_files_check(const struct member *member, const struct drain_request *request)
{
	uint64_t mount_ns;

	if (request->has_env || request->is_withdrawn || !request->options.given[OPTION_BUSY_FILE])
		return 0;
	mount_ns = peer_namespace(wire_peer(member->wire), "mnt");
	if (!mount_ns || mount_ns == peer_namespace(getpid(), "mnt"))
		return 0;
	return fail(-EXDEV, "the ebbtide that is draining it is in another mount namespace, and "
			    "cannot see --busy-file: use the same version as that one");
}

/*
 * A hook's request waits while the loop starts the drains of other pods. Another process may be in
 * another time namespace, so its request counts as sent now.
 */
static uint64_t request_sent_ns(const struct member *member, const struct json_object *message)
{
	return wire_peer(member->wire) == getpid() ? json_number(message, "sent_ns") :
						     clock_now_ns();
}

/* A caller in this process has the lines in its own log already. */
static void member_catch_up(struct member *member)
{
	if (!member->request->wants_explanations || member->is_subscribed ||
	    wire_peer(member->wire) == getpid())
		return;
	member_subscribe(member, member->leader->group->name);
	drain_explain_so_far(member->leader->drain);
}

static void member_ask(struct member *member, struct json_object *message)
{
	struct leader *leader = member->leader;
	struct drain_request *request = NEW(struct drain_request);
	const struct drain_report *report;

	vector_append(&leader->requests, request);
	if (request_decode(request, message, request_sent_ns(member, message)) ||
	    busy_files_check(member, request)) {
		arbiter_reject(member);
		arbiter_update(leader);
		return;
	}
	/* The founder's environment stands for the one that the drain runs in. */
	if (member == founder_of(leader) && leader->founder_left)
		request->env = exec_env_own(leader->group);
	member->request = request;
	if (request->is_withdrawn) {
		member_leave(member);
		return;
	}
	member_catch_up(member);
	if (member != founder_of(leader))
		explain(leader->group->name, "pid %d joins, and asks for a %s",
			wire_peer(member->wire), verb_names[request->options.verb]);
	if (request->was_signalled)
		drain_assume_signalled(leader->drain, request->cut_work);
	arbiter_update(leader);

	report = drain_report(leader->drain);
	if (member->wire && leader->in_force && leader->in_force != request &&
	    !member->was_asked_to_lead)
		member_note(member,
			    string_format("joined the %s that pid %d is running, on its terms",
					  verb_names[report->options->verb], leader->founder_pid)
				    .text,
			    report);
}

static void founder_check(const struct leader *leader)
{
	if (leader->founder_left && !founder_of(leader)->wire)
		event_active(leader->founder_left, EV_TIMEOUT, 0);
}

static void caller_spare(struct leader *leader, pid_t pid)
{
	if (pid)
		drain_spare(leader->drain, pid);
}

static void on_message(void *context, struct json_object *message)
{
	struct member *member = context;
	struct leader *leader = member->leader;

	if (leader->state == LEADER_RESIGNED) {
		member_disconnect(member);
	} else if (!message) {
		member_hang_up(member);
	} else if (json_get(message, "spare")) {
		caller_spare(leader, peer_translate_pid(wire_peer(member->wire),
							(pid_t)json_number(message, "spare"),
							leader->group));
	} else if (json_flag(message, "resume")) {
		if (leader->in_force && leader->in_force->options.verb == VERB_SUSPEND)
			drain_abort(leader->drain, "`ebbtide resume` has cancelled it");
		member_disconnect(member);
	} else {
		member_ask(member, message);
	}
	founder_check(leader);
}

void callers_admit(struct leader *leader, int fd)
{
	struct member *member = NEW(struct member);

	member->leader = leader;
	member->wire = wire_new(leader->loop, fd, on_message, member);
	vector_append(&leader->members, member);
	caller_spare(leader, wire_peer(member->wire));
}

static void member_notify(struct member *member, enum drain_event event, const char *line,
			  const struct drain_report *report)
{
	const struct drain_request *request = member->request;
	/* The founder cannot leave early, because the drain goes with it. */
	bool may_leave = member != founder_of(member->leader);
	uint64_t now_ns = clock_now_ns();

	if (event == EVENT_ENDED && report->outcome == OUTCOME_ERROR)
		member_send_error(member, report->error.text);
	else if (event == EVENT_ENDED && may_leave && joiner_is_unserved(request, report))
		member_disconnect(member);
	else if (event == EVENT_ENDED)
		member_send_ending(member, report);
	else if (may_leave && joiner_is_served(request, report, now_ns))
		member_let_go(member, OUTCOME_DRAINED, false);
	else if (may_leave && event == EVENT_PROGRESS && joiner_is_overdue(request, now_ns))
		member_let_go(member, OUTCOME_ABORTED, true);
	else
		member_note(member, line, report);
}

/*
 * Only its plan ends a pause. If the plan hangs, the gate must open past the timeout, as it does
 * when the drain hangs with the plan in one process.
 */
static bool founder_hangs_in_pause(struct leader *leader, const struct drain_report *report)
{
	const struct member *founder = founder_of(leader);

	if (!leader->founder_left || !member_is_waiting(founder))
		return false;
	if (!report->paused || !wire_has_unread_output(founder->wire))
		leader->founder_read_ns = clock_now_ns();
	return report->paused && !report->left_ns &&
	       clock_now_ns() >= leader->founder_read_ns + RESIDENT_SILENCE_NS;
}

void callers_notify(struct leader *leader, enum drain_event event,
		    const struct drain_report *report)
{
	AUTO_FREE char *line = event == EVENT_ENDED ? NULL : plain_event(event, report);

	if (event == EVENT_PROGRESS && founder_hangs_in_pause(leader, report)) {
		failure_set("it dropped the drain and opened the gate, as this process had hung");
		arbiter_reject(founder_of(leader));
	}
	vector_each(member, &leader->members)
		if (member_is_waiting(*member))
			member_notify(*member, event, line, report);
	founder_check(leader);
}

void callers_free(struct leader *leader)
{
	vector_each(member, &leader->members) {
		member_disconnect(*member);
		free(*member);
	}
	vector_each(request, &leader->requests) {
		request_release(*request);
		free(*request);
	}
	vector_free(&leader->members);
	vector_free(&leader->requests);
}
