// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* An entrypoint that drains its command when it is told to stop. It can be PID 1. */
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/timer.h"
#include "cli/child.h"
#include "cli/verbs.h"
#include "kernel/gate.h"
#include "kernel/rights.h"
#include "kernel/statedir.h"

struct runner {
	const struct options *asked;
	struct options options; /* of the current drain */
	struct event_base *loop;
	struct observer *observer;
	struct cgroup group;
	struct watch *watch; /* from birth; each drain shares it */
	struct session *session; /* during a drain */
	struct child child;
	bool is_tidying; /* the command exited by itself: this drain is for what it left behind */
	bool has_stopped;
	bool ended_fetches;
	enum outcome outcome;
	int signal;
};

static void runner_free(struct runner *runner)
{
	session_free(&runner->session);
	watch_close(&runner->watch);
	observer_close(&runner->observer);
	loop_release(&runner->loop);
	child_release(&runner->child);
	if (runner->group.path)
		cgroup_remove(&runner->group);
	cgroup_close(&runner->group);
}

static void runner_advance(struct runner *runner);

static void on_drain_ended(void *context, const struct ending *ending)
{
	struct runner *runner = context;
	enum outcome outcome = ending->outcome;

	if (!runner->is_tidying || outcome != OUTCOME_DRAINED)
		ending_print(ending, runner->asked, stderr);
	runner->ended_fetches = json_flag(ending->json, "ended_fetches") && !ending->signal;
	session_free(&runner->session);

	/* If the drain broke down, or the command has left its cgroup, it still has to hear. */
	child_reap(&runner->child);
	if (outcome != OUTCOME_LEFT && outcome != OUTCOME_ABORTED)
		child_forward(&runner->child, runner->options.signal, false);
	runner->outcome = outcome;
	runner->signal = runner->child.has_exited ? ending->signal : runner->options.signal;
	runner->has_stopped =
		outcome == OUTCOME_DRAINED || outcome == OUTCOME_FORCED || runner->is_tidying;
	runner_advance(runner);
}

static void drain_begin(struct runner *runner)
{
	runner->options = *runner->asked;
	runner->session = session_start(&(struct session_setup){
		.loop = runner->loop,
		.observer = runner->observer,
		.group = &runner->group,
		.options = &runner->options,
		.asked_ns = clock_now_ns(),
		.ended = on_drain_ended,
		.context = runner,
	});
}

/* First it skips the wait; once the signal is out, it skips the wait for an exit too. */
static void drain_force(struct runner *runner)
{
	options_set(&runner->options, OPTION_NOW, "");
	if (session_has_signalled(runner->session))
		options_set(&runner->options, OPTION_KILL_AFTER, "0");
	else if (!runner->options.given[OPTION_KILL_AFTER])
		options_set(&runner->options, OPTION_KILL_AFTER, "10s");
	session_ask(runner->session);
}

static void runner_advance(struct runner *runner)
{
	if (runner->session || !runner->child.has_exited)
		return;
	if (runner->has_stopped || !cgroup_fd_is_populated(runner->group.dir_fd)) {
		event_base_loopbreak(runner->loop);
		return;
	}
	runner->is_tidying = true;
	drain_begin(runner);
}

static void on_signal(int fd, short what, void *context)
{
	struct runner *runner = context;
	struct signalfd_siginfo info;

	(void)what;
	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD) {
		child_reap(&runner->child);
		runner_advance(runner);
	} else if (info.ssi_signo != SIGTERM && info.ssi_signo != SIGINT) {
		/* Our own SIGPIPE is none of its business. */
		if (info.ssi_pid != (uint32_t)getpid())
			child_forward(&runner->child, (int)info.ssi_signo,
				      info.ssi_code == SI_KERNEL);
	} else if (runner->session) {
		drain_force(runner);
	} else if (runner->has_stopped) {
		child_forward(&runner->child, SIGKILL, false);
	} else {
		drain_begin(runner);
	}
}

static int runner_exit_code(const struct runner *runner)
{
	int status = runner->child.wait_status;
	int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);

	if (!runner->has_stopped || runner->is_tidying)
		return code;
	if (runner->outcome == OUTCOME_FORCED)
		return EXIT_FORCED;
	/* It died of the connection that we broke, with nothing in hand. */
	if (runner->ended_fetches)
		return EXIT_DRAINED;
	/* A shell or a JVM that the signal ended exits with the same number. */
	return runner->signal && code == 128 + runner->signal ? EXIT_DRAINED : code;
}

/* Everything that could keep us from draining is tried before the command starts. */
static int runner_prepare(struct runner *runner)
{
	bool may_leave = runner->asked->on_timeout == ON_TIMEOUT_LEAVE;
	AUTO(cgroup_close) struct cgroup own = {};
	int err = rights_check_capabilities(VERB_RUN);

	err = err ?: observer_open(&runner->observer, OBSERVER_FOLLOWS);
	err = err ?: gate_probe_tcp();
	err = err ?: may_leave ? statedir_prepare_pins() : statedir_prepare();
	err = err ?: cgroup_open_by_pid(&own, getpid());
	err = err ?: cgroup_create_child(&runner->group, &own);
	err = err ?: watch_open(&runner->watch, runner->observer, &runner->group, runner->asked);
	return err ?: watch_follow(runner->watch);
}

int verb_run(struct invocation *call)
{
	AUTO(runner_free)
	struct runner runner = { .asked = &call->options, .child.terminal_fd = -1 };
	AUTO_CLOSE int signals_fd = -1;
	AUTO(event_release) struct event *signalled = NULL;
	sigset_t all, inherited;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &inherited);
	signals_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);

	if (runner_prepare(&runner) ||
	    child_start(&runner.child, call->command, &runner.group, &inherited)) {
		log_error("%s was not started: %s", call->command[0], failure_text());
		return EXIT_ERROR;
	}

	runner.loop = loop_new();
	signalled =
		must(event_new(runner.loop, signals_fd, EV_READ | EV_PERSIST, on_signal, &runner));
	event_add(signalled, NULL);
	event_base_dispatch(runner.loop);
	return runner_exit_code(&runner);
}
