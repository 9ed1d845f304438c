// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An entrypoint that drains its command when it is told to stop. It can be PID 1. */
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/timer.h"
#include "cli/child.h"
#include "cli/verbose.h"
#include "cli/verbs.h"
#include "gate/gate.h"
#include "sys/entrypoint.h"
#include "sys/privileges.h"
#include "sys/procs.h"
#include "sys/rights.h"
#include "sys/statedir.h"

/*
 * Docker and Podman send SIGKILL 10 s after their signal, unless they are told otherwise, and the
 * container cannot know. The drain takes half of that, and leaves half to the command's own
 * shutdown.
 */
#define ENTRYPOINT_TIMEOUT_NS (5 * SECOND_NS)

struct supervisor {
	const struct options *asked;
	struct options options; /* the options of the current drain */
	struct event_base *loop;
	struct observer *observer;
	struct cgroup group;
	struct target *target; /* tracked from the command's start; each drain shares it */
	struct session *session; /* NULL unless a drain is running */
	struct child child;
	struct user user;
	struct string timeout;
	struct ids spared; /* the runtime's init process, if it is in `group` */
	bool is_entrypoint; /* the container ends with us */
	bool shares_cgroup; /* `group` is the container's, and we are in it too */
	bool drains_orphans; /* the command exited by itself, and left processes behind */
	bool has_stopped;
	bool ended_fetches;
	enum outcome outcome;
	int signal;
};

static void supervisor_free(struct supervisor *supervisor)
{
	session_free(&supervisor->session);
	target_close(&supervisor->target);
	observer_close(&supervisor->observer);
	loop_release(&supervisor->loop);
	child_release(&supervisor->child);
	user_free(&supervisor->user);
	ids_free(&supervisor->spared);
	if (supervisor->group.path && !supervisor->shares_cgroup)
		cgroup_remove(&supervisor->group);
	cgroup_close(&supervisor->group);
}

static void supervisor_advance(struct supervisor *supervisor);

static void on_drain_ended(void *context, const struct ending *ending)
{
	struct supervisor *supervisor = context;
	enum outcome outcome = ending->outcome;

	if (!supervisor->drains_orphans || outcome != OUTCOME_DRAINED)
		ending_print(ending, supervisor->asked, stderr);
	supervisor->ended_fetches = json_flag(ending->json, "ended_fetches") && !ending->signal;
	session_free(&supervisor->session);

	/* The command still needs the signal if the drain failed, or if it left its cgroup. */
	child_reap(&supervisor->child);
	if (outcome != OUTCOME_LEFT && outcome != OUTCOME_ABORTED)
		child_forward(&supervisor->child, supervisor->options.signal, false);
	supervisor->outcome = outcome;
	supervisor->signal =
		supervisor->child.has_exited ? ending->signal : supervisor->options.signal;
	supervisor->has_stopped = outcome == OUTCOME_DRAINED || outcome == OUTCOME_FORCED ||
				  supervisor->drains_orphans;
	supervisor_advance(supervisor);
}

static void entrypoint_set_defaults(struct supervisor *supervisor)
{
	struct options *options = &supervisor->options;

	supervisor->timeout = string_format(
		"%llums", MAX(ENTRYPOINT_TIMEOUT_NS, options->min_wait_ns + SECOND_NS) / MS_NS);
	if (!options->given[OPTION_TIMEOUT])
		options_set(options, OPTION_TIMEOUT, supervisor->timeout.text);
	/* Only the runtime knows how long the command may take. */
	if (!options->given[OPTION_KILL_AFTER])
		options_set(options, OPTION_KILL_AFTER, "infinity");
}

/* A shell of `docker exec` has no parent in the container, and may well ignore SIGTERM. */
static void visitors_spare(struct supervisor *supervisor)
{
	AUTO(process_list_free) struct process_list processes = {};

	procs_list(&supervisor->group, &supervisor->spared, &processes);
	vector_each(process, &processes)
		if (process->is_shell && !process->parent && !process->spared)
			vector_append(&supervisor->spared, process->pid);
}

static void drain_begin(struct supervisor *supervisor)
{
	supervisor->options = *supervisor->asked;
	if (supervisor->is_entrypoint && !supervisor->options.in_pod && !supervisor->drains_orphans)
		entrypoint_set_defaults(supervisor);
	if (supervisor->shares_cgroup)
		visitors_spare(supervisor);
	supervisor->session = session_start(&(struct session_setup){
		.loop = supervisor->loop,
		.observer = supervisor->observer,
		.group = &supervisor->group,
		.options = &supervisor->options,
		.asked_ns = clock_now_ns(),
		.ended = on_drain_ended,
		.callers = &supervisor->spared,
		.context = supervisor,
	});
}

/* A second interrupt skips the wait. After the stop signal, it skips the grace period too. */
static void drain_force(struct supervisor *supervisor)
{
	options_set(&supervisor->options, OPTION_NOW, "");
	if (session_has_signalled(supervisor->session))
		options_set(&supervisor->options, OPTION_KILL_AFTER, "0");
	else if (!supervisor->asked->given[OPTION_KILL_AFTER])
		options_set(&supervisor->options, OPTION_KILL_AFTER, "10s");
	session_ask(supervisor->session);
}

/* In the container's cgroup, others may come and go by `docker exec`. Orphans are our children. */
static bool orphans_remain(const struct supervisor *supervisor)
{
	if (supervisor->shares_cgroup)
		return !waitid(P_ALL, 0, &(siginfo_t){}, WEXITED | WNOHANG | WNOWAIT);
	return cgroup_fd_is_populated(supervisor->group.dir_fd);
}

static void supervisor_advance(struct supervisor *supervisor)
{
	if (supervisor->session || !supervisor->child.has_exited)
		return;
	if (supervisor->has_stopped || !orphans_remain(supervisor)) {
		event_base_loopbreak(supervisor->loop);
		return;
	}
	supervisor->drains_orphans = true;
	drain_begin(supervisor);
}

static void on_signal(int fd, short what, void *context)
{
	struct supervisor *supervisor = context;
	struct signalfd_siginfo info;

	(void)what;
	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD) {
		child_reap(&supervisor->child);
		supervisor_advance(supervisor);
	} else if (info.ssi_signo != SIGTERM && info.ssi_signo != SIGINT) {
		/* A SIGPIPE that we caused ourselves is not for the command. */
		if (info.ssi_pid != (uint32_t)getpid())
			child_forward(&supervisor->child, (int)info.ssi_signo,
				      info.ssi_code == SI_KERNEL);
	} else if (supervisor->session) {
		drain_force(supervisor);
	} else if (supervisor->has_stopped) {
		child_forward(&supervisor->child, SIGKILL, false);
	} else {
		drain_begin(supervisor);
	}
}

static int supervisor_exit_code(const struct supervisor *supervisor)
{
	int status = supervisor->child.wait_status;
	int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);

	if (!supervisor->has_stopped || supervisor->drains_orphans)
		return code;
	if (supervisor->outcome == OUTCOME_FORCED)
		return EXIT_FORCED;
	/* The command died because we ended its fetch, and it had no job then. */
	if (supervisor->ended_fetches)
		return EXIT_DRAINED;
	/* A shell or a JVM that exits on the signal also uses 128 plus its number. */
	return supervisor->signal && code == 128 + supervisor->signal ? EXIT_DRAINED : code;
}

/* A runtime mounts cgroups read-only, unless the container is privileged. */
static int group_prepare(struct supervisor *supervisor)
{
	AUTO(cgroup_close) struct cgroup own = {};
	int err =
		cgroup_open_by_pid(&own, getpid()) ?: cgroup_create_child(&supervisor->group, &own);

	if (err != -EROFS || !supervisor->is_entrypoint || cgroup_fd_is_root(own.dir_fd))
		return err;
	/* What our PID namespace holds ends with us anyway. Nobody else may be in the target. */
	err = procs_check_visible(&own);
	if (err)
		return err;
	supervisor->shares_cgroup = true;
	if (getpid() != 1)
		vector_append(&supervisor->spared, 1);
	return cgroup_copy(&supervisor->group, &own);
}

/* Everything that could keep us from draining is tried before the command starts. */
static int supervisor_prepare(struct supervisor *supervisor)
{
	bool may_leave = supervisor->asked->on_timeout == ON_TIMEOUT_LEAVE;
	int err = rights_check_capabilities(VERB_RUN);

	if (supervisor->is_entrypoint && supervisor->asked->user)
		terminal_hand_over(&supervisor->user);
	err = err ?: group_prepare(supervisor);
	if (!err)
		verbose_name_target(&supervisor->group, supervisor->asked);
	err = err ?: observer_open(&supervisor->observer, OBSERVER_WATCHES);
	err = err ?: gate_probe_tcp();
	err = err ?: may_leave ? statedir_prepare_pins() : statedir_prepare();
	err = err   ?:
		      target_open(&supervisor->target, supervisor->observer, &supervisor->group,
				  supervisor->asked);
	return err ?: target_track(supervisor->target);
}

int verb_run(struct invocation *invocation)
{
	AUTO(supervisor_free)
	struct supervisor supervisor = { .asked = &invocation->options, .child.terminal_fd = -1 };
	AUTO_CLOSE int signals_fd = -1;
	AUTO(event_release) struct event *signalled = NULL;
	const char *user = invocation->options.user;
	sigset_t all, inherited;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &inherited);
	signals_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);

	supervisor.is_entrypoint = entrypoint_is_us();
	if ((user && user_find(&supervisor.user, user, "/etc")) ||
	    supervisor_prepare(&supervisor) ||
	    child_start(&supervisor.child, invocation->command,
			supervisor.shares_cgroup ? NULL : &supervisor.group,
			user ? &supervisor.user : NULL, &inherited)) {
		log_error("%s was not started: %s", invocation->command[0], failure_text());
		return EXIT_ERROR;
	}

	supervisor.loop = loop_new();
	signalled = must(event_new(supervisor.loop, signals_fd, EV_READ | EV_PERSIST, on_signal,
				   &supervisor));
	event_add(signalled, NULL);
	event_base_dispatch(supervisor.loop);
	return supervisor_exit_code(&supervisor);
}
