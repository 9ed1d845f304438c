// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The second half of a drain: the signal, the wait for the exit, and SIGKILL. */
#include <string.h>
#include <sys/param.h>

#include "drain/drain_private.h"
#include "policy/layouts.h"

/* A service that outlives its signal by this long is shutting down in its own way. */
#define SEAL_AFTER_SIGNAL_NS (500 * MS_NS)

/* A service that closes a listener and then stays this long may be waiting for its clients. */
#define SEAL_REVIEW_NS (2 * SECOND_NS)

/* systemctl is usually done within this time. If it is slower, clients are not kept waiting. */
#define SEAL_FOR_SYSTEMCTL_NS (500 * MS_NS)

/* Docker ends a container's proxies a moment after the container. */
#define PROXY_PATIENCE_NS (10 * SECOND_NS)

bool stopping_awaits_proxy(struct drain *drain)
{
	const struct cgroup *group = drain->setup.group;

	drain->emptied_ns = drain->emptied_ns ?: clock_now_ns();
	drain->report.awaits_proxy = *layout_container_id(group->name).text &&
				     !cgroup_fd_is_populated(group->dir_fd) &&
				     clock_now_ns() < drain->emptied_ns + PROXY_PATIENCE_NS &&
				     gate_has_proxy(drain->gate);
	return drain->report.awaits_proxy;
}

void stopping_schedule_poll(struct drain *drain)
{
	uint64_t now_ns = clock_now_ns();
	uint64_t gap_ns = poll_gap_ns(now_ns - drain->signalled_ns);

	timer_set(drain->step,
		  MIN(now_ns + gap_ns, drain->report.awaits_proxy ? FOREVER : drain->kill_ns));
}

static void failures_report(struct drain *drain)
{
	if (*drain->escalation.failure.text)
		drain_warn(drain, WARNING_SIGNAL, drain->escalation.failure.text);
	drain_emit_warnings(drain);
}

/*
 * A shell runs a trap only once its foreground command has ended. So if it is still there when the
 * runtime would have killed it, or half way to our own SIGKILL, the main processes get the signal.
 */
static void trap_limit(struct drain *drain)
{
	uint64_t now_ns = clock_now_ns();
	uint64_t limit_ns = drain->container.described.stop_timeout_ns;

	if (drain->terms.options->given[OPTION_KILL_AFTER])
		limit_ns = MIN(limit_ns, drain->terms.options->kill_after_ns / 2);
	if (limit_ns == FOREVER)
		limit_ns = drain->terms.options->timeout_ns;
	drain->container.mains_due_ns = time_after(now_ns, limit_ns);
}

int stopping_first_wave(struct drain *drain, int signal, enum signal_to to)
{
	struct escalation *escalation = &drain->escalation;
	const struct process *init;
	int err;

	escalation->sole_victim = delegation_sole_victim(drain);
	drain->container.mains_due_ns = 0;
	err = escalation_survey(escalation);
	init = container_first_victim(drain, !signal);
	if (err || !init)
		return err ?: escalation_begin(escalation, signal, to);
	err = escalation_begin_with(escalation, init, signal);
	if (!err && init->is_shell) {
		escalation->trapping_shell = init->pid;
		trap_limit(drain);
	}
	return err;
}

static int first_wave_send(struct drain *drain, int signal, enum signal_to to)
{
	barriers_set_for_signal(drain);
	return stopping_first_wave(drain, signal, to);
}

static void seal_renew(struct drain *drain, uint64_t lifts_ns)
{
	uint64_t expires_ns = MIN(drain->seal_ends_ns, drain_lease_end_ns(drain));

	if (lifts_ns != target_config(drain->target)->lifts_ns ||
	    expires_ns != target_config(drain->target)->expires_ns)
		target_lift_seal(drain->target, lifts_ns, expires_ns);
}

static void grace_period_explain(const struct drain *drain)
{
	if (target_config(drain->target)->sealed && drain->state != DRAIN_DELEGATED)
		explain(drain->report.cgroup,
			"seal: in %s, it holds back only what is surely a request",
			duration_string(SEAL_AFTER_SIGNAL_NS).text);
	if (drain->kill_ns != FOREVER)
		explain(drain->report.cgroup, "SIGKILL: due in %s",
			duration_string(drain->kill_ns - drain->signalled_ns).text);
}

static void grace_period_begin(struct drain *drain, int signal, enum drain_state next,
			       const char *reason)
{
	bool is_delegated = drain->state == DRAIN_DELEGATING;

	drain->signalled_ns = clock_now_ns();
	drain->kill_ns = container_kill_ns(drain, drain->signalled_ns);
	drain->seal_ends_ns = time_after(drain->kill_ns, SEAL_LEASE_NS);
	seal_renew(drain, drain->signalled_ns + SEAL_AFTER_SIGNAL_NS);
	drain_set_state(drain, next, reason);
	grace_period_explain(drain);
	drain->report.signal = signal;
	if (!drain->report.took_over)
		container_warn_of_restart(drain, is_delegated);
	drain->report.cuts_work |= drain->report.timed_out || sampling_found_work(drain);
	drain->report.by_systemd = next == DRAIN_DELEGATED;
	vector_each(process, &drain->escalation.signalled) {
		/* A wave that somebody else has sent was recorded with no signal. */
		if (!process->signal)
			process->signal =
				escalation_signal_for(&drain->escalation, process, signal);
		vector_append(&drain->report.awaited, *process);
	}
	drain_emit(drain, EVENT_SIGNALLED);
	failures_report(drain);
}

int stopping_delegate(struct drain *drain, const char *reason)
{
	uint64_t lapses_ns;
	int err = first_wave_send(drain, 0, drain->terms.options->signal_to);

	if (err)
		return err;
	drain->signalled_ns = clock_now_ns();
	drain->kill_ns = FOREVER;
	lapses_ns = drain->signalled_ns + SEAL_FOR_SYSTEMCTL_NS;
	target_lift_seal(drain->target, lapses_ns, lapses_ns);
	if (drain->container.is_in_use)
		container_delegate(drain);
	else
		delegation_stop(drain);
	drain_set_state(drain, DRAIN_DELEGATING, reason);
	return 0;
}

void stopping_note_delegated(struct drain *drain, const char *reason)
{
	grace_period_begin(drain, container_stop_signal(drain), DRAIN_DELEGATED, reason);
}

static int mains_signal(struct drain *drain)
{
	drain->escalation.signalled.count = 0;
	return escalation_begin(&drain->escalation, drain->report.signal, SIGNAL_TO_MAIN);
}

/* If the runtime's signal has gone to a shell that ignores it, the main processes need ours. */
static int signal_after_runtime(struct drain *drain, const char *reason)
{
	const struct process *init =
		process_list_find(&drain->escalation.present, drain->container.described.init);

	grace_period_begin(drain, container_stop_signal(drain), DRAIN_SIGNALLED, reason);
	return init && !process_list_has(&drain->escalation.signalled, init) ? mains_signal(drain) :
									       0;
}

/* systemd has run the unit's ExecStop=, which is ebbtide, so we send the signal after all. */
static int signal_for_exec_stop(struct drain *drain, const char *reason)
{
	drain_set_state(drain, DRAIN_SIGNALLED, reason);
	drain->report.by_systemd = false;
	return mains_signal(drain);
}

/* The work is not cut. What the program leaves unanswered is counted when it closes a socket. */
static void work_hand_over(struct drain *drain)
{
	struct snapshot *seen = &drain->report.seen;

	accounting_doubt(drain, seen);
	seen->blocker_count = 0;
	memset(seen->counts.work, 0, sizeof(seen->counts.work));
}

int stopping_signal(struct drain *drain, const char *reason)
{
	struct first_signal first;
	int err;

	if (drain->state == DRAIN_DELEGATED)
		return signal_for_exec_stop(drain, reason);
	if (drain->state == DRAIN_DELEGATING)
		return signal_after_runtime(drain, reason);
	first = profiling_address(drain);
	err = first_wave_send(drain, drain->state == DRAIN_TAKING_OVER ? 0 : first.signal,
			      first.to);
	if (err)
		return err;
	if (drain->report.handed_over) {
		consuming_hand_over(drain);
		work_hand_over(drain);
	}
	grace_period_begin(drain, first.signal, DRAIN_SIGNALLED, reason);
	return 0;
}

void stopping_cancel(struct drain *drain)
{
	if (drain->report.phase != PHASE_SEALED)
		return;
	delegation_cancel(drain);
	container_cancel(drain);
	escalation_reset(&drain->escalation);
	target_clear_signalled(drain->target);
}

/*
 * Node's server.close() waits for each open connection, while a client whose request is held back
 * waits for its reply. Only lifting the rest of the seal ends that deadlock.
 */
static void seal_review(struct drain *drain)
{
	struct target *target = drain->target;
	uint64_t now_ns = clock_now_ns();

	seal_renew(drain, target_config(target)->lifts_ns);
	if (now_ns >= drain->seal_ends_ns ||
	    now_ns < MAX(drain->signalled_ns, drain->sampling.since_ns) + SEAL_REVIEW_NS)
		return;
	drain->sampling.since_ns = now_ns;
	if (target_sample(target, now_ns) ||
	    target_count_listeners(target) >= drain->accounting.listeners)
		return;
	explain(drain->report.cgroup,
		"seal: lifted, as the service may be waiting for its clients");
	drain->seal_ends_ns = now_ns;
	seal_renew(drain, target_config(target)->lifts_ns);
}

int stopping_advance(struct drain *drain)
{
	int signal = drain->state == DRAIN_DELEGATED ? 0 : drain->report.signal;
	uint64_t *mains_due_ns = &drain->container.mains_due_ns;
	int err = 0;

	if (*mains_due_ns && clock_now_ns() >= *mains_due_ns) {
		*mains_due_ns = 0;
		err = mains_signal(drain);
	}
	err = err ?: escalation_advance(&drain->escalation, signal, &drain->report.awaited);
	second_signal_step(drain);
	failures_report(drain);
	seal_review(drain);
	return err;
}

/* Each poll kills again, since a process may have been forked in the meantime. */
void stopping_kill(struct drain *drain, const char *reason)
{
	escalation_kill(&drain->escalation, &drain->report.killed);
	if (drain->state != DRAIN_KILLED) {
		drain_set_state(drain, DRAIN_KILLED, reason);
		drain->signalled_ns = clock_now_ns();
		drain->kill_ns = drain->signalled_ns + KILL_PATIENCE_NS;
		if (drain->report.killed.count)
			drain_emit(drain, EVENT_KILLED);
	}
	failures_report(drain);
	seal_review(drain);
}
