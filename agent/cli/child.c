// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The command has a process group of its own, so that Ctrl-C reaches us and starts a drain. It gets
 * the terminal when it first needs it, which shows as a stop by SIGTTIN or SIGTTOU.
 */
#include "cli/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/auto.h"
#include "base/log.h"
#include "sys/privileges.h"

#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND 127

__attribute__((noreturn)) static void child_exec(char **command, const sigset_t *mask)
{
	int error;

	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(command[0], command);
	error = errno;
	signal(SIGTTOU, SIG_IGN);
	log_error("cannot run %s: %m. %s", command[0],
		  error == ENOENT ? "Check its name, PATH and any #! line." :
				    "Check that it is a program which this user may execute.");
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE);
}

int child_start(struct child *child, char **command, const struct cgroup *group,
		const struct user *user, const sigset_t *mask)
{
	AUTO_CLOSE int started = -1;
	int ends[2];
	char nothing;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	signal(SIGCHLD, SIG_DFL);
	if (pipe2(ends, O_CLOEXEC))
		return fail(-errno, "cannot create a pipe: %m");
	started = ends[0];

	/* We fork, since container runtimes' seccomp profiles reject clone3(CLONE_INTO_CGROUP). */
	child->pid = fork();
	if (!child->pid) {
		if ((group && cgroup_enter(group)) || (user && privileges_drop(user))) {
			log_error("%s was not started: %s", command[0], failure_text());
			_exit(EXIT_FAILURE);
		}
		setpgid(0, 0);
		child_exec(command, mask);
	}
	fd_close(&ends[1]);
	if (child->pid < 0)
		return fail(
			-errno,
			"cannot start a process: %m. Check the limits on processes and memory.");

	/* Wait for the exec to close the pipe. Before that, a drain could find the cgroup empty. */
	if (read(started, &nothing, 1) < 0)
		return fail(-errno, "cannot wait for the command to start: %m");
	child->terminal_fd = open("/dev/tty", O_RDWR | O_CLOEXEC);
	return 0;
}

/* As PID 1 our process group may have no number in our namespace; then both of these are 0. */
static bool we_have_terminal(const struct child *child)
{
	return child->terminal_fd >= 0 && tcgetpgrp(child->terminal_fd) == getpgrp();
}

static void terminal_take_back(const struct child *child)
{
	if (child->terminal_fd >= 0 && tcgetpgrp(child->terminal_fd) == child->pid)
		tcsetpgrp(child->terminal_fd, getpgrp());
}

/* Returns after `fg` or `bg`. The kernel ignores the signal if there is no shell to continue us. */
static void stop_ourselves(int signal)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, signal);
	kill(getpid(), signal);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

static void child_stopped(const struct child *child, int signal)
{
	if (child->terminal_fd < 0 || signal == SIGSTOP)
		return;
	if (signal == SIGTSTP || !we_have_terminal(child)) {
		terminal_take_back(child);
		stop_ourselves(signal);
	}
	if (signal != SIGTSTP && we_have_terminal(child))
		tcsetpgrp(child->terminal_fd, child->pid);
	if (signal == SIGTSTP || tcgetpgrp(child->terminal_fd) == child->pid)
		kill(-child->pid, SIGCONT);
}

void child_reap(struct child *child)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
		if (pid != child->pid || child->has_exited)
			continue;
		if (WIFSTOPPED(status)) {
			child_stopped(child, WSTOPSIG(status));
		} else {
			child->has_exited = true;
			child->wait_status = status;
		}
	}
}

void child_forward(const struct child *child, int signal, bool from_terminal)
{
	bool to_group = from_terminal || signal == SIGCONT || signal == SIGTSTP;

	if (!child->has_exited)
		kill(to_group ? -child->pid : child->pid, signal);
}

void child_release(struct child *child)
{
	terminal_take_back(child);
	fd_close(&child->terminal_fd);
}
