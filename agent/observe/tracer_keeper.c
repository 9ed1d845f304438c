// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The thread that starts the tracer's process, and starts it again whenever it has exited. */
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/auto.h"
#include "base/memory.h"
#include "observe/background.h"
#include "observe/tracer.h"
#include "policy/process_list.h"

#define RESTART_GAP_MS 50

struct tracer {
	struct tracer_objects objects;
	pthread_t keeper;
	int stop_fd;
};

/* The agent's links must end with the agent, and its caller may be waiting for its stdout. */
static void descriptors_close_but(const struct tracer_objects *objects)
{
	const int kept[] = { objects->patches, objects->writers, objects->begins,
			     objects->reports };
	unsigned int from = 0;

	for (;;) {
		unsigned int next = ~0U;

		for (size_t i = 0; i < sizeof(kept) / sizeof(*kept); i++)
			if ((unsigned int)kept[i] >= from && (unsigned int)kept[i] < next)
				next = kept[i];
		if (next > from)
			close_range(from, next - 1, 0);
		if (next == ~0U)
			return;
		from = next + 1;
	}
}

/*
 * The child sends no SIGCHLD, so `run` does not take it for its command. It has a session of its
 * own and ends by SIGTERM, which it takes between two edits, so a kill of the agent cuts none
 * short.
 */
static pid_t process_start(const struct tracer_objects *objects)
{
	pid_t agent = getpid(), pid = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	prctl(PR_SET_NAME, TRACER_COMM);
	if (getppid() != agent)
		_exit(EXIT_FAILURE);
	setsid();
	signal(SIGCHLD, SIG_DFL);
	descriptors_close_but(objects);
	tracer_run(objects);
}

static void process_await(const struct tracer *tracer, pid_t pid)
{
	AUTO_CLOSE int pid_fd = pidfd_open(pid, 0);
	struct pollfd events[] = { { tracer->stop_fd, POLLIN, 0 }, { pid_fd, POLLIN, 0 } };

	if (pid_fd >= 0)
		poll(events, 2, -1);
	kill(pid, SIGTERM);
	waitpid(pid, NULL, __WCLONE);
}

static void *keeper_run(void *context)
{
	const struct tracer *tracer = context;

	do {
		pid_t pid = process_start(&tracer->objects);

		if (pid > 0)
			process_await(tracer, pid);
	} while (poll(&(struct pollfd){ tracer->stop_fd, POLLIN, 0 }, 1, RESTART_GAP_MS) <= 0);
	return NULL;
}

struct tracer *tracer_start(struct tracer_objects objects)
{
	struct tracer *tracer = NEW(struct tracer);

	tracer->objects = objects;
	tracer->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (tracer->stop_fd >= 0 && thread_start(&tracer->keeper, keeper_run, tracer))
		return tracer;
	fd_close(&tracer->stop_fd);
	free(tracer);
	return NULL;
}

void tracer_stop(struct tracer **stopped)
{
	struct tracer *tracer = *stopped;

	if (!tracer)
		return;
	eventfd_write(tracer->stop_fd, 1);
	pthread_join(tracer->keeper, NULL);
	close(tracer->stop_fd);
	free(tracer);
	*stopped = NULL;
}
