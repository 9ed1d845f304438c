// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* SIGINT and SIGTERM, as events of a loop. */
#include <sys/signalfd.h>

#include "base/timer.h"
#include "cli/verbs.h"

struct listening {
	interrupt_handler *handler;
	void *context;
};

static const sigset_t *interrupts(void)
{
	static sigset_t set;

	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	return &set;
}

void interrupts_block(void)
{
	sigprocmask(SIG_BLOCK, interrupts(), NULL);
	/* A reader that goes away must not end a drain, nor Ctrl-Z park a closed gate. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTSTP, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
}

static void on_interrupt(int fd, short what, void *context)
{
	const struct listening *listening = context;
	struct signalfd_siginfo info;

	(void)what;
	if (read(fd, &info, sizeof(info)) == sizeof(info))
		listening->handler(listening->context, (int)info.ssi_signo);
}

int interrupt_await(void)
{
	int signal = 0;

	sigwait(interrupts(), &signal);
	return signal;
}

void loop_run_with_interrupts(struct event_base *loop, interrupt_handler *handler, void *context)
{
	AUTO_CLOSE int fd = signalfd(-1, interrupts(), SFD_CLOEXEC | SFD_NONBLOCK);
	struct listening listening = { handler, context };
	struct event *interrupt =
		must(event_new(loop, fd, EV_READ | EV_PERSIST, on_interrupt, &listening));

	event_add(interrupt, NULL);
	event_base_dispatch(loop);
	event_free(interrupt);
}
