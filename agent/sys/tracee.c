// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/tracee.h"

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define WAIT_FLAGS (__WALL | WNOHANG)

void tracee_seize(pid_t tid)
{
	ptrace(PTRACE_SEIZE, tid, 0L, 0L);
}

void tracee_interrupt(pid_t tid)
{
	ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
}

/* A stop is only looked at. Taking it would discard the thread's signal if we died just then. */
bool tracee_next_stop(struct tracee_stop *stop)
{
	for (;;) {
		siginfo_t info = {};

		if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOWAIT | WAIT_FLAGS) ||
		    !info.si_pid)
			return false;
		if (info.si_code == CLD_TRAPPED) {
			*stop = (struct tracee_stop){ info.si_pid, info.si_status & 0xff,
						      info.si_status >> 8 != PTRACE_EVENT_STOP };
			return true;
		}
		waitid(P_PID, info.si_pid, &info, WEXITED | WAIT_FLAGS);
	}
}

uint64_t tracee_pc(pid_t tid)
{
	struct user_regs_struct registers = {};

	ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS,
	       &(struct iovec){ &registers, sizeof(registers) });
#if defined(__x86_64__)
	return registers.rip;
#else
	return registers.pc;
#endif
}

static struct iovec remote(uint64_t address, size_t count)
{
	return (struct iovec){ (void *)address, count }; /* NOLINT(performance-no-int-to-ptr) */
}

bool tracee_read(pid_t tid, uint64_t address, void *bytes, size_t count)
{
	struct iovec ours = { bytes, count }, theirs = remote(address, count);

	return process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)count;
}

bool tracee_write(pid_t tid, uint64_t address, const void *bytes, size_t count)
{
	struct iovec ours = { (void *)bytes, count }, theirs = remote(address, count);

	return process_vm_writev(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)count;
}

void tracee_unblock(pid_t tid, int signal)
{
	uint64_t mask;

	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask))
		return;
	mask &= ~(1ULL << (signal - 1));
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
}

void tracee_resume(const struct tracee_stop *stop)
{
	if (stop->is_delivery)
		ptrace(PTRACE_CONT, stop->tid, 0L, (long)stop->signal);
	else
		ptrace(stop->signal == SIGTRAP ? PTRACE_CONT : PTRACE_LISTEN, stop->tid, 0L, 0L);
}
