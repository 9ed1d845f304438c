// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/subprocess.h"

#include <event2/buffer.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/auto.h"
#include "base/memory.h"
#include "base/timer.h"

/* This is as much as a pipe holds. */
#define OUTPUT_MAX_BYTES (64 << 10)

#define EXIT_CANNOT_EXEC 127

/* A unit's commands get the PATH of its service, which need not include these. */
#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct subprocess {
	struct event_base *loop;
	subprocess_handler *handler;
	void *context;
	pid_t pid; /* 0 once the child has been reaped */
	int pid_fd;
	int output_fd;
	int timer_err; /* what the handler is told if the timer fires */
	struct evbuffer *output;
	struct event *timer;
	struct event *readable;
	struct event *exited;
};

struct string subprocess_find(const char *name)
{
	AUTO_FREE char *places = NULL;

	must(asprintf(&places, "%s:" SYSTEM_PATH, getenv("PATH") ?: "") < 0 ? NULL : places);
	for (char *rest = places; rest;) {
		const char *place = strsep(&rest, ":");
		struct string path = string_format("%s/%s", place, name);

		if (*place == '/' && !access(path.text, X_OK))
			return path;
	}
	return (struct string){};
}

static void output_read(struct subprocess *child)
{
	size_t total_bytes = 0, length;
	int read_bytes;

	/* The limit keeps a program that never stops writing from holding up the loop. */
	do {
		read_bytes = evbuffer_read(child->output, child->output_fd, -1);
		total_bytes += read_bytes;
	} while (read_bytes > 0 && total_bytes < OUTPUT_MAX_BYTES);
	if (!read_bytes)
		event_del(child->readable);
	length = evbuffer_get_length(child->output);
	if (length > OUTPUT_MAX_BYTES)
		evbuffer_drain(child->output, length - OUTPUT_MAX_BYTES);
}

static void subprocess_finish(struct subprocess *child, int err)
{
	event_del(child->timer);
	event_release(&child->readable);
	event_release(&child->exited);
	evbuffer_add(child->output, "", 1);
	child->handler(child->context, err, must(evbuffer_pullup(child->output, -1)));
}

static void on_readable(int fd, short what, void *context)
{
	(void)fd;
	(void)what;
	output_read(context);
}

static void on_exited(int pid_fd, short what, void *context)
{
	struct subprocess *child = context;
	siginfo_t info = {};

	(void)what;
	waitid(P_PIDFD, pid_fd, &info, WEXITED | WNOHANG);
	child->pid = 0;
	output_read(child);
	subprocess_finish(child, info.si_code == CLD_EXITED && !info.si_status ? 0 : -EIO);
}

static void on_timer(int fd, short what, void *context)
{
	struct subprocess *child = context;

	(void)fd;
	(void)what;
	subprocess_finish(child, child->timer_err);
}

static _Noreturn void subprocess_exec(const char *path, const char *const *argv, int output_fd,
				      pid_t parent)
{
	sigset_t none;

	setpgid(0, 0);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_CANNOT_EXEC);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(output_fd, STDOUT_FILENO);
	dup2(output_fd, STDERR_FILENO);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	/* Close the agent's BPF links and locks now, or a stalled exec would keep them alive. */
	close_range(STDERR_FILENO + 1, ~0U, 0);
	execv(path, (char *const *)argv);
	dprintf(STDERR_FILENO, "cannot run %s: %m\n", path);
	_exit(EXIT_CANNOT_EXEC);
}

/* posix_spawn() would suspend the caller until the exec, and has no parent-death signal. */
static int subprocess_fork(struct subprocess *child, const char *path, const char *const *argv)
{
	AUTO_CLOSE int write_fd = -1;
	pid_t parent = getpid(), pid;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	child->output_fd = ends[0];
	write_fd = ends[1];
	evutil_make_socket_nonblocking(child->output_fd);

	/* If we had inherited SIG_IGN, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	pid = fork();
	if (pid < 0)
		return -errno;
	if (!pid)
		subprocess_exec(path, argv, write_fd, parent);
	/* Both sides do this, so that the group exists whichever of them runs first. */
	setpgid(pid, pid);
	child->pid = pid;
	child->pid_fd = pidfd_open(pid, 0);
	return child->pid_fd < 0 ? -errno : 0;
}

struct subprocess *subprocess_start(struct event_base *loop, const char *path,
				    const char *const *argv, uint64_t deadline_ns,
				    subprocess_handler *handler, void *context)
{
	struct subprocess *child = NEW(struct subprocess);
	int err;

	*child = (struct subprocess){ loop, handler, context, .pid_fd = -1, .output_fd = -1 };
	child->output = must(evbuffer_new());
	child->timer = must(evtimer_new(loop, on_timer, child));
	err = path ? subprocess_fork(child, path, argv) : -ENOENT;
	child->timer_err = err ?: -ETIMEDOUT;
	if (err) {
		timer_set(child->timer, 0);
		return child;
	}

	if (deadline_ns != FOREVER)
		timer_set(child->timer, deadline_ns);
	child->readable =
		must(event_new(loop, child->output_fd, EV_READ | EV_PERSIST, on_readable, child));
	child->exited = must(event_new(loop, child->pid_fd, EV_READ, on_exited, child));
	event_add(child->readable, NULL);
	event_add(child->exited, NULL);
	return child;
}

static void on_killed_exited(int pid_fd, short what, void *context)
{
	(void)what;
	(void)context;
	waitid(P_PIDFD, pid_fd, &(siginfo_t){}, WEXITED | WNOHANG);
	close(pid_fd);
}

void subprocess_free(struct subprocess **freed)
{
	struct subprocess *child = *freed;

	if (!child)
		return;
	event_free(child->timer);
	event_release(&child->readable);
	event_release(&child->exited);
	if (child->pid)
		kill(-child->pid, SIGKILL);
	if (child->pid && child->pid_fd >= 0)
		event_base_once(child->loop, fd_take(&child->pid_fd), EV_READ, on_killed_exited,
				NULL, NULL);
	fd_close(&child->pid_fd);
	fd_close(&child->output_fd);
	evbuffer_free(child->output);
	free(child);
	*freed = NULL;
}

static void on_unwanted_finished(void *context, int err, const char *output)
{
	struct subprocess *child = context;

	(void)err;
	(void)output;
	subprocess_free(&child);
}

void subprocess_let_finish(struct subprocess **released)
{
	struct subprocess *child = *released;

	if (!child)
		return;
	child->handler = on_unwanted_finished;
	child->context = child;
	*released = NULL;
}

static void on_stray_exited(int pid_fd, short what, void *context)
{
	(void)what;
	(void)context;
	waitid(P_PIDFD, pid_fd, &(siginfo_t){}, WEXITED | WNOHANG);
	close(pid_fd);
}

void subprocess_reap_later(struct event_base *loop, pid_t child)
{
	int pid_fd = pidfd_open(child, 0);

	if (pid_fd >= 0)
		event_base_once(loop, pid_fd, EV_READ, on_stray_exited, NULL, NULL);
}
