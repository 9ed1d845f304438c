// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/acceptor.h"

#include <sys/socket.h>

#include "base/auto.h"
#include "base/memory.h"
#include "base/timer.h"

#define PAUSE_NS (100 * MS_NS)

struct acceptor {
	struct event *acceptable;
	struct event *pause_over;
	acceptor_handler *handler;
	void *context;
};

static void on_acceptable(int listen_fd, short what, void *context)
{
	int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC);
	struct acceptor *acceptor = context;

	(void)what;
	if (fd >= 0) {
		acceptor->handler(acceptor->context, fd);
	} else if (errno != EAGAIN) {
		/* With no descriptor to spare, the socket stays readable and we would spin. */
		event_del(acceptor->acceptable);
		timer_set(acceptor->pause_over, clock_now_ns() + PAUSE_NS);
	}
}

static void on_pause_over(int fd, short what, void *acceptable)
{
	(void)fd;
	(void)what;
	event_add(acceptable, NULL);
}

struct acceptor *acceptor_new(struct event_base *loop, int listen_fd, acceptor_handler *handler,
			      void *context)
{
	struct acceptor *acceptor = NEW(struct acceptor);

	*acceptor = (struct acceptor){ .handler = handler, .context = context };
	acceptor->acceptable =
		must(event_new(loop, listen_fd, EV_READ | EV_PERSIST, on_acceptable, acceptor));
	acceptor->pause_over = must(evtimer_new(loop, on_pause_over, acceptor->acceptable));
	event_add(acceptor->acceptable, NULL);
	return acceptor;
}

void acceptor_free(struct acceptor **freed)
{
	struct acceptor *acceptor = *freed;
	int listen_fd;

	if (!acceptor)
		return;
	listen_fd = event_get_fd(acceptor->acceptable);
	event_free(acceptor->pause_over);
	event_free(acceptor->acceptable);
	close(listen_fd);
	free(acceptor);
	*freed = NULL;
}
