// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A leader's life cycle: it takes the target's lock, listens for callers, and resigns. */
#include "join/leader.h"

#include <sys/socket.h>

#include "base/timer.h"
#include "join/drain_events.h"
#include "join/hello.h"
#include "join/leader_private.h"
#include "join/lock.h"

static void on_caller(void *leader, int fd)
{
	callers_admit(leader, fd);
}

static int leader_listen(struct leader *leader)
{
	int fd = wire_listen(leader->group->id);

	if (fd < 0)
		return fd;
	leader->acceptor = acceptor_new(leader->loop, fd, on_caller, leader);
	return 0;
}

/* Takes over the lock and the socket. If that fails, each drain goes on for its own callers. */
static void predecessor_replace(struct leader *leader)
{
	leader->state = LEADER_LEADING;
	leader->lock_fd = lock_replace(leader->group->id);
	if (leader->lock_fd < 0 || leader_listen(leader))
		log_note("warning: the drain goes on, but others cannot join it: %s",
			 failure_text());
}

static void leader_resign(struct leader *leader)
{
	leader->state = LEADER_RESIGNED;
	/* If the lock has been replaced, the socket at that path is the successor's. */
	if (leader->acceptor && !lock_was_replaced(leader->lock_fd))
		wire_unlisten(leader->group->id);
	acceptor_free(&leader->acceptor);
	lock_release(leader->group->id, &leader->lock_fd);
}

static void on_drain_event(void *context, enum drain_event event, const struct drain_report *report)
{
	struct leader *leader = context;

	if (event == EVENT_STARTED && leader->state == LEADER_SUCCEEDING)
		predecessor_replace(leader);
	/* Resign before anybody hears the ending, so that their next drain finds the lock free. */
	if (event == EVENT_ENDED)
		leader_resign(leader);
	if (event == EVENT_ENDED && leader->in_force)
		drain_events_post(report);
	if (event != EVENT_PROGRESS && leader->lock_fd >= 0)
		lock_describe(leader->lock_fd, leader->founder_pid, report, clock_now_ns());
	callers_notify(leader, event, report);
}

static bool on_terms_failed(void *context)
{
	return arbiter_fall_back(context);
}

/* A leader that has hung must not signal a service that its callers have since restarted. */
static bool caller_has_hung_up(void *context)
{
	const struct leader *leader = context;

	vector_each(member, &leader->members)
		if (member_is_waiting(*member) && wire_has_hung_up((*member)->wire))
			return true;
	return false;
}

/* Removes the locks and sockets of killed leaders. A plan's are left to its next run. */
static void leftovers_sweep(void)
{
	AUTO(ids_free) struct ids locked = {};
	static uint64_t due_ns;

	/* Otherwise each of many drains that begin together tries all the others' locks. */
	if (clock_now_ns() < due_ns)
		return;
	due_ns = clock_now_ns() + SECOND_NS;
	lock_list(&locked);
	vector_each(id, &locked) {
		int fd = *id & LOCK_ID_OF_PLAN ? -1 : lock_take(*id);

		if (fd >= 0)
			wire_unlisten(*id);
		lock_release(*id, &fd);
	}
}

static int leader_take_lock(struct leader *leader)
{
	leader->lock_fd = lock_take(leader->group->id);
	if (leader->lock_fd < 0)
		return leader->lock_fd;
	leftovers_sweep();
	return leader_listen(leader);
}

static int leader_new(struct leader **founded, const struct leader *initial)
{
	AUTO(leader_free) struct leader *leader = NEW(struct leader);
	int err;

	*leader = *initial;
	leader->lock_fd = -1;
	err = leader->state == LEADER_LEADING ? leader_take_lock(leader) : 0;
	if (err)
		return err;
	leader->drain = drain_new(&(struct drain_setup){
		leader->loop, leader->observer, leader->group, on_drain_event, on_terms_failed,
		caller_has_hung_up, leader,
		.lease_ns = leader->founder_left ? RESIDENT_LEASE_NS : FOREVER });
	*founded = leader;
	leader = NULL;
	return 0;
}

void leader_admit_founder(struct leader *leader, int fd)
{
	leader->founder_pid = socket_peer(fd).pid;
	leader->founder_read_ns = clock_now_ns();
	callers_admit(leader, fd);
}

static int leader_new_local(struct leader **founded, const struct leader *initial)
{
	int pair[2], err = leader_new(founded, initial);

	if (err)
		return err;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)) {
		err = fail(-errno, "cannot create a socket pair: %m");
		leader_free(founded);
		return err;
	}
	leader_admit_founder(*founded, pair[0]);
	return pair[1];
}

int leader_start(struct leader **founded, struct event_base *loop, struct observer *observer,
		 const struct cgroup *group)
{
	return leader_new_local(founded,
				&(struct leader){ group, loop, observer, .state = LEADER_LEADING });
}

int leader_succeed(struct leader **founded, struct event_base *loop, struct observer *observer,
		   const struct cgroup *group)
{
	return leader_new_local(
		founded, &(struct leader){ group, loop, observer, .state = LEADER_SUCCEEDING });
}

int leader_host(struct leader **founded, struct event_base *loop, struct observer *observer,
		const struct cgroup *group, struct event *founder_left)
{
	return leader_new(founded,
			  &(struct leader){ group, loop, observer, .founder_left = founder_left,
					    .state = LEADER_LEADING });
}

void leader_await_witness(struct leader *leader, const char *reason)
{
	drain_set_unseen_work(leader->drain, reason);
}

struct witness *leader_take_witness(struct leader *leader)
{
	struct witness *witness = leader->witness;

	leader->witness = NULL;
	return witness;
}

void leader_free(struct leader **freed)
{
	struct leader *leader = *freed;

	if (!leader)
		return;
	drain_free(&leader->drain);
	witness_free(&leader->witness);
	leader_resign(leader);
	callers_free(leader);
	free(leader);
	*freed = NULL;
}
