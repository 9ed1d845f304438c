// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/rights.h"

#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/auto.h"
#include "base/log.h"

#define FOR_SIGNALS (FOR(STOP) | FOR(RUN) | FOR(DOCTOR))
#define FOR_LOOKS (FOR_SIGNALS | FOR(WAIT) | FOR(SUSPEND) | FOR(STATUS) | FOR(SERVE))

static bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

int rights_check_capabilities(enum verb verb)
{
	static const struct {
		unsigned int verbs;
		unsigned int capability;
		unsigned int alternative;
		const char *name;
		const char *purpose;
	} needs[] = {
		{ FOR_LOOKS | FOR(RESUME), CAP_BPF, CAP_SYS_ADMIN, "CAP_BPF", "load BPF programs" },
		{ FOR_LOOKS, CAP_PERFMON, CAP_SYS_ADMIN, "CAP_PERFMON", "load BPF iterators" },
		{ FOR_LOOKS, CAP_NET_ADMIN, CAP_SYS_ADMIN, "CAP_NET_ADMIN", "load packet hooks" },
		{ FOR(SERVE), CAP_SYS_ADMIN, CAP_SYS_ADMIN, "CAP_SYS_ADMIN",
		  "enter pods' networks" },
		{ FOR(SERVE), CAP_SYS_PTRACE, CAP_SYS_PTRACE, "CAP_SYS_PTRACE",
		  "find pods' networks" },
		{ FOR_SIGNALS, CAP_KILL, CAP_KILL, "CAP_KILL", "signal other users' processes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (needs[i].verbs & 1U << verb && !has_capability(needs[i].capability) &&
		    !has_capability(needs[i].alternative))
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

int rights_explain_bpf(int error, const char *what)
{
	const char *advice =
		"It takes Linux 6.1 or later; EBBTIDE_DEBUG=1 shows the kernel's reason.";

	if (error == -EPERM || error == -ENOSYS)
		advice = "The kernel, seccomp, a security module or a user namespace forbids it: "
			 "run on the host, or see `ebbtide doctor`.";
	else if (error == -E2BIG)
		advice = "The kernel allows 64 programs on one hook: `ebbtide resume` some "
			 "services.";
	else if (error == -EMFILE || error == -ENOMEM)
		advice = "Raise this process's limit.";
	return fail(error, "cannot %s: %s. %s", what, strerror(-error), advice);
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

void rights_quieten_libbpf(void)
{
	if (!getenv("EBBTIDE_DEBUG"))
		libbpf_set_print(NULL);
}
