// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/uretprobe.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/auto.h"

#define CHILD_STACK_BYTES 65536

static volatile int probed_calls;

static void probed_function(void)
{
	probed_calls++;
}

/* The compiler cannot inline a call through this. */
static void (*volatile const probed_call)(void) = probed_function;

static void on_filtered(int signal)
{
	(void)signal;
	_exit(URETPROBE_FILTERED);
}

/* Every call but the exit raises SIGSYS. Unlike a kill, that leaves no core and no audit record. */
static bool filter_install(void)
{
	static struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
	};
	sigset_t trap;

	sigemptyset(&trap);
	sigaddset(&trap, SIGSYS);
	return signal(SIGSYS, on_filtered) != SIG_ERR && !sigprocmask(SIG_UNBLOCK, &trap, NULL) &&
	       !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ ARRAY_SIZE(code), code });
}

/* The child keeps none of the agent's descriptors, or a gate could outlive its drain. */
static int child_run(void *context)
{
	char go;

	dup2(*(int *)context, STDIN_FILENO);
	close_range(STDIN_FILENO + 1, ~0U, 0);
	if (read(STDIN_FILENO, &go, 1) != 1 || !filter_install())
		_exit(URETPROBE_UNKNOWN);
	probed_call();
	_exit(URETPROBE_SAFE);
}

static int child_probe(pid_t child, bool is_multi)
{
	AUTO_CLOSE int program = uprobe_load_nothing(is_multi);

	return program < 0 ? program :
			     uprobe_attach_own(program, probed_function, child, true, is_multi);
}

static enum uretprobe_safety child_await(pid_t child)
{
	int status;

	if (waitpid(child, &status, __WCLONE) != child)
		return URETPROBE_UNKNOWN;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	/* The child inherits the agent's own filter, whose verdict may come before the trap. */
	return WTERMSIG(status) == SIGKILL ? URETPROBE_UNKNOWN : URETPROBE_FILTERED;
}

enum uretprobe_safety uretprobe_try(struct link_store *store, bool is_multi)
{
	char stack[CHILD_STACK_BYTES] __attribute__((aligned(16)));
	enum uretprobe_safety safety;
	struct stored_link stored;
	int ends[2], link;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return URETPROBE_UNKNOWN;
	/* It sends no SIGCHLD, so `run`, which reaps every orphan, takes no notice of it. */
	child = clone(child_run, stack + sizeof(stack), 0, &ends[0]);
	link = child < 0 ? -errno : child_probe(child, is_multi);
	if (link >= 0)
		stored = link_store_keep(store, link);
	if (child > 0 && (link < 0 || write(ends[1], "", 1) != 1))
		kill(child, SIGKILL);
	safety = child < 0 ? URETPROBE_UNKNOWN : child_await(child);
	close(ends[0]);
	close(ends[1]);
	if (link >= 0)
		link_store_drop(store, &stored);
	return safety;
}
