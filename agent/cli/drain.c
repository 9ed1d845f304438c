// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* stop, wait and suspend. */
#include <sys/signalfd.h>

#include "base/timer.h"
#include "cli/verbs.h"
#include "kernel/rights.h"

struct caller {
	const struct options *options;
	struct event_base *loop;
	struct session *session;
	int exit_code;
};

static void on_ended(void *context, const struct ending *ending)
{
	struct caller *caller = context;

	ending_print(ending, caller->options, stdout);
	caller->exit_code = outcome_exit_code(ending->outcome);
	event_base_loopbreak(caller->loop);
}

static void on_interrupt(int fd, short what, void *context)
{
	struct caller *caller = context;
	struct signalfd_siginfo info;

	(void)what;
	if (read(fd, &info, sizeof(info)) == sizeof(info))
		session_withdraw(caller->session);
}

static int drain_to_end(const struct invocation *call, struct observer *observer,
			const struct cgroup *group, int interrupts_fd)
{
	AUTO(loop_release) struct event_base *loop = loop_new();
	struct caller caller = { .options = &call->options, .loop = loop, .exit_code = EXIT_ERROR };
	AUTO(event_release)
	struct event *interrupt =
		must(event_new(loop, interrupts_fd, EV_READ | EV_PERSIST, on_interrupt, &caller));

	caller.session = session_start(&(struct session_setup){
		loop, observer, group, &call->options, call->launched_ns, on_ended, &caller });
	event_add(interrupt, NULL);
	event_base_dispatch(loop);
	session_free(&caller.session);
	return caller.exit_code;
}

int verb_drain(struct invocation *call)
{
	AUTO(cgroup_close) struct cgroup group = {};
	AUTO(observer_close) struct observer *observer = NULL;
	AUTO_CLOSE int interrupts_fd = -1;
	sigset_t interrupts;

	sigemptyset(&interrupts);
	sigaddset(&interrupts, SIGINT);
	sigaddset(&interrupts, SIGTERM);
	sigprocmask(SIG_BLOCK, &interrupts, NULL);
	interrupts_fd = signalfd(-1, &interrupts, SFD_CLOEXEC | SFD_NONBLOCK);
	/* A reader that goes away must not end the drain, nor Ctrl-Z park a closed gate. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTSTP, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);

	if (target_open(&group, &call->options))
		return complain(EXIT_ERROR);
	if (target_guard(&group, &call->options))
		return complain(EXIT_USAGE);
	if (rights_check_capabilities(call->options.verb) ||
	    observer_open(&observer, OBSERVER_FOLLOWS))
		return complain(EXIT_ERROR);
	return drain_to_end(call, observer, &group, interrupts_fd);
}
