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
	struct detachment *detachment;
	int exit_code;
};

static void on_noted(void *context)
{
	struct caller *caller = context;

	detach_confirm(caller->detachment, NULL);
}

static void on_ended(void *context, const struct ending *ending)
{
	struct caller *caller = context;

	detach_confirm(caller->detachment, ending->outcome == OUTCOME_ERROR ? ending->text : NULL);
	if (caller->detachment->is_detached)
		detach_log_ending(ending);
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

static const sigset_t *interrupts(void)
{
	static sigset_t set;

	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	return &set;
}

static int drain_to_end(const struct invocation *call, struct observer *observer,
			const struct cgroup *group, struct detachment *detachment)
{
	AUTO(loop_release) struct event_base *loop = loop_new();
	struct caller caller = { &call->options, loop, NULL, detachment, EXIT_ERROR };
	AUTO_CLOSE int interrupts_fd = signalfd(-1, interrupts(), SFD_CLOEXEC | SFD_NONBLOCK);
	AUTO(event_release)
	struct event *interrupt =
		must(event_new(loop, interrupts_fd, EV_READ | EV_PERSIST, on_interrupt, &caller));

	caller.session = session_start(&(struct session_setup){ loop, observer, group,
								&call->options, call->launched_ns,
								on_ended, &caller, on_noted });
	event_add(interrupt, NULL);
	event_base_dispatch(loop);
	session_free(&caller.session);
	return caller.exit_code;
}

int verb_drain(struct invocation *call)
{
	AUTO(cgroup_close) struct cgroup group = {};
	AUTO(observer_close) struct observer *observer = NULL;
	struct detachment detachment = {};
	int code;

	sigprocmask(SIG_BLOCK, interrupts(), NULL);
	/* A reader that goes away must not end the drain, nor Ctrl-Z park a closed gate. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTSTP, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);

	if (target_open(&group, &call->options))
		return complain(EXIT_ERROR);
	if (target_guard(&group, &call->options))
		return complain(EXIT_USAGE);
	if (rights_check_capabilities(call->options.verb))
		return complain(EXIT_ERROR);
	code = call->options.detach ? detach_begin(&detachment, &call->options, &group) : DETACHED;
	if (code != DETACHED)
		return code;

	if (observer_open(&observer, OBSERVER_FOLLOWS)) {
		detach_confirm(&detachment, failure_text());
		return complain(EXIT_ERROR);
	}
	return drain_to_end(call, observer, &group, &detachment);
}
