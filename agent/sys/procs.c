// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/procs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "base/auto.h"
#include "base/text.h"
#include "policy/procfs.h"
#include "policy/syscalls.h"
#include "sys/pseudofile.h"

/* PROC_PID_INIT_INO: the machine's own PID namespace, from which everything is visible. */
#define FIRST_PID_NAMESPACE_INODE 0xeffffffcU

/* The loop must not wait for thousands of threads to be read. */
#define THREADS_READ_MAX 256

static int proc_read(pid_t pid, const char *file, char *text, size_t size)
{
	return pseudofile_read(AT_FDCWD, string_format("/proc/%d/%s", pid, file).text, text, size);
}

static bool process_read(struct process *process, pid_t pid)
{
	char stat[1024];

	return !proc_read(pid, "stat", stat, sizeof(stat)) && process_parse(process, pid, stat);
}

/* Checks the executable, since a script's comm is the name of the script. */
static bool process_is_shell(pid_t pid)
{
	char program[PATH_MAX] = "";

	if (readlink(string_format("/proc/%d/exe", pid).text, program, sizeof(program) - 1) < 0 ||
	    !strcmp(basename(program), "busybox"))
		/* This is the last resort, as the read waits for the process's memory lock. */
		proc_read(pid, "cmdline", program, sizeof(program));
	return program_is_shell(program);
}

static uint64_t pipe_inode(pid_t pid, int fd)
{
	char link[32] = "";

	/* stat() would block on a file of a network file system whose server is down. */
	if (readlink(string_format("/proc/%d/fd/%d", pid, fd).text, link, sizeof(link) - 1) < 0 ||
	    !text_starts_with(link, "pipe:["))
		return 0;
	return strtoull(link + strlen("pipe:["), NULL, 10);
}

static void process_read_pipes(struct process *process)
{
	process->input_pipe = pipe_inode(process->pid, STDIN_FILENO);
	process->output_pipes[0] = pipe_inode(process->pid, STDOUT_FILENO);
	process->output_pipes[1] = pipe_inode(process->pid, STDERR_FILENO);
}

int procs_list(const struct cgroup *group, const struct ids *callers,
	       struct process_list *processes)
{
	AUTO(ids_free) struct ids pids = {};
	int err = cgroup_list_pids(group, &pids);
	bool has_caller = false;
	struct process process;

	vector_each(caller, callers)
		has_caller |= ids_contain(&pids, *caller);
	processes->count = 0;
	vector_each(pid, &pids) {
		if (process_read(&process, (pid_t)*pid)) {
			process.is_shell = process_is_shell(process.pid);
			if (has_caller)
				process_read_pipes(&process);
			vector_append(processes, process);
		}
	}
	process_list_sort(processes);
	vector_each(caller, callers)
		process_list_spare(processes, (pid_t)*caller);
	return err;
}

int procs_check_visible(const struct cgroup *group)
{
	AUTO(ids_free) struct ids pids = {};
	char self[16] = "";
	struct stat ns;
	int err;

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid())
		return fail(-EPERM, "/proc belongs to another PID namespace, so its process ids "
				    "are wrong here: mount this namespace's own "
				    "(`unshare --mount-proc`)");
	if (!stat("/proc/self/ns/pid", &ns) && ns.st_ino == FIRST_PID_NAMESPACE_INODE)
		return 0;
	err = cgroup_list_pids(group, &pids);
	if (!err && ids_contain(&pids, 0))
		return fail(-EPERM,
			    "%s has processes that this PID namespace hides: run ebbtide in the "
			    "host's PID namespace (hostPID, --pid=host)",
			    group->name);
	return err;
}

static uint64_t status_number(const char *status, const char *field, int base)
{
	const char *line = strstr(status, field);

	return line ? strtoull(line + strlen(field), NULL, base) : 0;
}

static uint64_t status_mask(const char *status, const char *field)
{
	return status_number(status, field, 16);
}

uint64_t process_handled_signals(pid_t pid)
{
	char status[8192];

	proc_read(pid, "status", status, sizeof(status));
	return status_mask(status, "\nSigCgt:") | status_mask(status, "\nSigBlk:");
}

bool process_handles(pid_t pid, int signal)
{
	return signal > 0 && process_handled_signals(pid) >> (signal - 1) & 1;
}

bool process_catches(pid_t pid, int signal)
{
	char status[8192];

	return proc_read(pid, "status", status, sizeof(status)) ||
	       status_mask(status, "\nSigCgt:") >> (signal - 1) & 1;
}

bool process_has_thread_with_mask(pid_t pid, bool (*fits)(uint64_t blocked_signals))
{
	DIR *threads = opendir(string_format("/proc/%d/task", pid).text);
	const struct dirent *entry;
	bool is_found = false;
	char status[8192];

	if (!threads)
		return false;
	for (int count = 0; !is_found && count < THREADS_READ_MAX && (entry = readdir(threads));
	     count++)
		is_found = *entry->d_name != '.' &&
			   !proc_read(pid, string_format("task/%s/status", entry->d_name).text,
				      status, sizeof(status)) &&
			   fits(status_mask(status, "\nSigBlk:"));
	closedir(threads);
	return is_found;
}

/* How often its main thread has gone to sleep, or 0 if that cannot be read. */
static uint64_t process_count_sleeps(pid_t pid)
{
	char status[8192];

	proc_read(pid, "status", status, sizeof(status));
	return status_number(status, "\nvoluntary_ctxt_switches:", 10);
}

bool process_rests_in_event_loop(pid_t pid, uint64_t rest_ns)
{
	uint64_t sleeps = process_count_sleeps(pid);
	char call[256];

	usleep(rest_ns / 1000);
	/* The file begins with the number of the call, or with "running", which reads as 0. */
	if (proc_read(pid, "syscall", call, sizeof(call)))
		return true;
	return syscall_waits_for_events(strtol(call, NULL, 10)) &&
	       process_count_sleeps(pid) == sleeps;
}

char *process_executable(pid_t pid)
{
	char path[PATH_MAX];
	ssize_t length = readlink(string_format("/proc/%d/exe", pid).text, path, sizeof(path));

	return must(strndup(length > 0 ? path : "", MAX(length, 0)));
}

char *process_command_line(pid_t pid, size_t limit, size_t *length)
{
	AUTO_CLOSE int fd = open(string_format("/proc/%d/cmdline", pid).text, O_RDONLY | O_CLOEXEC);
	char *bytes = must(calloc(1, limit + 1));
	ssize_t got = fd < 0 ? 0 : read(fd, bytes, limit);

	*length = MAX(got, 0);
	return bytes;
}

int process_signal(const struct process *process, int signal)
{
	AUTO_CLOSE int pidfd = pidfd_open(process->pid, 0);
	struct process now;

	if (pidfd < 0)
		return -errno;
	if (!process_read(&now, process->pid) || now.start_ticks != process->start_ticks)
		return -ESRCH;
	return pidfd_send_signal(pidfd, signal, NULL, 0) ? -errno : 0;
}
