// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/rights.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "base/auto.h"
#include "base/log.h"
#include "sys/capabilities.h"
#include "sys/lockdown.h"
#include "sys/pseudofile.h"
#include "sys/uprobe.h"

/* Loading the programs takes more descriptors than this. */
#define LOAD_FILES_MIN 24

#define LIBBPF_LINES_MAX 4

#define FOR_SIGNALS (FOR(STOP) | FOR(RUN) | FOR(DOCTOR))
#define FOR_SAMPLES (FOR_SIGNALS | FOR(WAIT) | FOR(SUSPEND) | FOR(STATUS) | FOR(SERVE))

static bool has_capability(unsigned int capability)
{
	return capabilities_of(0) >> capability & 1;
}

int rights_check_capabilities(enum verb verb)
{
	return rights_check_process(0, verb);
}

int rights_check_process(pid_t pid, enum verb verb)
{
	uint64_t held = capabilities_of(pid);
	static const struct {
		unsigned int verbs;
		unsigned int capability;
		unsigned int alternative;
		const char *name;
		const char *purpose;
	} needs[] = {
		{ FOR_SAMPLES | FOR(RESUME), CAP_BPF, CAP_SYS_ADMIN, "CAP_BPF",
		  "load BPF programs" },
		{ FOR_SAMPLES, CAP_PERFMON, CAP_SYS_ADMIN, "CAP_PERFMON", "load BPF iterators" },
		{ FOR_SAMPLES, CAP_NET_ADMIN, CAP_SYS_ADMIN, "CAP_NET_ADMIN", "see packets" },
		{ FOR(SERVE), CAP_SYS_ADMIN, CAP_SYS_ADMIN, "CAP_SYS_ADMIN",
		  "enter pods' networks" },
		{ FOR(SERVE), CAP_SYS_PTRACE, CAP_SYS_PTRACE, "CAP_SYS_PTRACE",
		  "find pods' networks" },
		{ FOR_SIGNALS, CAP_KILL, CAP_KILL, "CAP_KILL", "signal other users' processes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (needs[i].verbs & 1U << verb &&
		    !(held & (1ULL << needs[i].capability | 1ULL << needs[i].alternative)))
			return fail(-EPERM, "cannot %s: missing %s. Run as root, or grant it.",
				    needs[i].purpose, needs[i].name);
	return 0;
}

int rights_check_btf(void)
{
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return fail(-errno,
			    "cannot read the kernel's BTF at /sys/kernel/btf/vmlinux: %m. Mount "
			    "/sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF.");
	return 0;
}

/* Whether the verifier takes a program that calls helper(stack, 8, NULL). It is never attached. */
static bool helper_is_allowed(enum bpf_func_id helper)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = helper },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0, .imm = SK_PASS },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, how, .expected_attach_type = BPF_SK_LOOKUP);
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_SK_LOOKUP, NULL, "Dual BSD/GPL", code,
					  ARRAY_SIZE(code), &how);

	return fd >= 0;
}

/*
 * The verifier calls a forbidden helper unknown, as an old kernel would. But every kernel with
 * sk_lookup has bpf_probe_read_kernel(), so a refusal means that it is forbidden. securityfs would
 * name the lockdown mode, but is often not mounted.
 */
const char *rights_read_obstacle(void)
{
	if (helper_is_allowed(BPF_FUNC_probe_read_kernel) ||
	    !helper_is_allowed(BPF_FUNC_ktime_get_ns))
		return NULL;
	if (!has_capability(CAP_PERFMON) && !has_capability(CAP_SYS_ADMIN))
		return "Reading kernel memory takes CAP_PERFMON: run as root, or grant it.";
	return "The kernel's lockdown forbids BPF to read kernel memory: boot with "
	       "lockdown=integrity in place of lockdown=confidentiality.";
}

/* The kernel checks our rights before it looks for the file, and there is no such file. */
const char *rights_probe_obstacle(void)
{
	struct uprobes nowhere = {
		.file_fd = -1, .pid = getpid(), .count = 1, .offsets = &(uint64_t){ 0 }
	};
	int err = uprobe_multi_works() ? 0 : uprobe_attach_event(&nowhere, 0);

	if (err == -EOPNOTSUPP)
		return "the kernel has no uprobes: they need CONFIG_UPROBE_EVENTS, and a mounted "
		       "/sys";
	if (err != -EACCES && err != -EPERM && err != -ENOSYS)
		return NULL;
	if (!has_capability(CAP_SYS_ADMIN))
		return "on this kernel a uprobe takes CAP_SYS_ADMIN";
	return "seccomp or a security module forbids perf_event_open(), which a uprobe needs";
}

/* This is no trial, as Linux 6.12 and earlier log a warning for each program that may write. */
const char *rights_edit_obstacle(void)
{
	char scope[8];

	if (has_capability(CAP_SYS_ADMIN) && !lockdown_is_on())
		return NULL;
	if (!pseudofile_read(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", scope,
			     sizeof(scope)) &&
	    *scope == '3')
		return "BPF may not write to a process, as under lockdown, and Yama forbids ptrace";
	if (!has_capability(CAP_SYS_PTRACE))
		return "BPF may not write to a process, as under lockdown, and ptrace takes "
		       "CAP_SYS_PTRACE";
	return NULL;
}

/* libbpf goes on without an object's BTF if it has no descriptor for that, and then gets EINVAL. */
static int error_cause(int error)
{
	struct rlimit files;

	if (error == -EINVAL && !getrlimit(RLIMIT_NOFILE, &files) &&
	    files.rlim_cur < LOAD_FILES_MIN)
		return -EMFILE;
	return error;
}

int rights_explain_bpf(int result, const char *what)
{
	int error = error_cause(result);
	bool is_shortage = error == -EMFILE || error == -ENOMEM;
	const char *obstacle = is_shortage ? NULL : rights_read_obstacle();
	const char *advice = "ebbtide needs Linux 6.1 or later. Add -v to see the kernel's reason, "
			     "or run `ebbtide doctor`.";

	if (obstacle)
		return fail(error, "cannot %s. %s", what, obstacle);
	if (error == -E2BIG)
		return fail(error,
			    "cannot %s: the kernel allows 64 programs in one place, and suspended "
			    "services keep theirs. Reopen some with `ebbtide resume`.",
			    what);
	if (error == -EPERM || error == -ENOSYS)
		advice = "The kernel, seccomp, a security module or a user namespace forbids it: "
			 "run on the host, or see `ebbtide doctor`.";
	else if (is_shortage)
		advice = error == -EMFILE ?
				 "Raise this process's limit on open files (`ulimit -n`)." :
				 "Raise this process's limit on memory.";
	return fail(error, "cannot %s: %s. %s", what, strerror(-error), advice);
}

/* From the verifier, E2BIG is about the program, and not about the place where it would go. */
int rights_explain_load(int error, const char *what)
{
	if (error != -E2BIG)
		return rights_explain_bpf(error, what);
	return fail(error,
		    "cannot %s: this kernel's verifier finds a program too complex. Please report "
		    "that, with the kernel's version and what -v shows.",
		    what);
}

int rights_explain_map(int error, const char *what, int limit, const char *things)
{
	if (error == -E2BIG)
		return fail(error, "cannot %s: the limit is %d %s", what, limit, things);
	return fail(error, "cannot %s: %s", what, strerror(-error));
}

int rights_explain_attach(int error, const char *cgroup)
{
	if (error != -EPERM)
		return rights_explain_bpf(error, "attach to the cgroup");
	return fail(error,
		    "cannot attach to %s: a program there or above it allows no others (`bpftool "
		    "cgroup tree` shows it without \"multi\"), or a security module forbids it",
		    cgroup);
}

/* The verifier's log can have thousands of lines, and its complaint is among the last. */
__attribute__((format(printf, 2, 0))) static int libbpf_warning_log(enum libbpf_print_level level,
								    const char *format,
								    va_list args)
{
	AUTO_FREE char *text = NULL;
	size_t left = 0;
	int saved = errno;

	/* Only the loop's thread may log. The others report a failure in their own words. */
	if (level != LIBBPF_WARN || !log_shows_debug() || gettid() != getpid())
		return 0;
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	for (const char *at = text; at && *at; at++)
		left += *at == '\n';
	for (char *rest = text, *line; (line = strsep(&rest, "\n")); left--)
		if (*line && left <= LIBBPF_LINES_MAX)
			log_debug("%s", line);
	errno = saved;
	return 0;
}

void rights_quieten_libbpf(void)
{
	if (!getenv("EBBTIDE_DEBUG"))
		libbpf_set_print(libbpf_warning_log);
}
