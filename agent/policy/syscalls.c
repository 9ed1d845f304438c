// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/syscalls.h"

#include <sys/syscall.h>

#define READS_BYTES(name) [SYS_##name] = { #name, SYSCALL_READS_BYTES }
#define WRITES_BYTES(name) [SYS_##name] = { #name, SYSCALL_WRITES_BYTES }
#define COPIES(name) [SYS_##name] = { #name, SYSCALL_COPIES }
#define SLEEPS(name) [SYS_##name] = { #name, SYSCALL_SLEEPS }
#define WORKS_ON_FD(name) [SYS_##name] = { #name, SYSCALL_WORKS_ON_FD }
#define WORKS(name) [SYS_##name] = { #name, SYSCALL_WORKS }
/* These can wait for ever, as on a FIFO or a lock, and are here only so reports can name them. */
#define NAMED(name) [SYS_##name] = { #name, SYSCALL_PARKED }

const struct syscall_info syscall_table[SYSCALLS_MAX] = {
	READS_BYTES(read),
	READS_BYTES(readv),
	READS_BYTES(pread64),
	READS_BYTES(preadv),
	READS_BYTES(preadv2),
	WRITES_BYTES(write),
	WRITES_BYTES(writev),
	WRITES_BYTES(pwrite64),
	WRITES_BYTES(pwritev),
	WRITES_BYTES(pwritev2),
	WRITES_BYTES(sendfile),
	COPIES(splice),
	COPIES(copy_file_range),
	WORKS_ON_FD(fsync),
	WORKS_ON_FD(fdatasync),
	WORKS_ON_FD(sync_file_range),
	WORKS_ON_FD(syncfs),
	WORKS_ON_FD(fallocate),
	WORKS_ON_FD(ftruncate),
	WORKS(sync),
	WORKS(msync),
	WORKS(truncate),
	WORKS(renameat),
	WORKS(renameat2),
	WORKS(linkat),
	WORKS(unlinkat),
	WORKS(mkdirat),
	WORKS(connect),
	SLEEPS(nanosleep),
	SLEEPS(clock_nanosleep),
	[SYS_restart_syscall] = { "restart_syscall", SYSCALL_RESTARTS },
	NAMED(openat),
	NAMED(close),
	NAMED(statx),
	NAMED(newfstatat),
	NAMED(getdents64),
	NAMED(ioctl),
	NAMED(clone),
	NAMED(clone3),
	NAMED(execve),
#ifdef __x86_64__
	/* arm64 has only the forms above, and its libc makes those. */
	WORKS(rename),
	WORKS(link),
	WORKS(unlink),
	WORKS(mkdir),
	WORKS(rmdir),
	NAMED(open),
	NAMED(vfork),
#endif
};

bool syscall_waits_for_events(long nr)
{
#ifdef SYS_epoll_wait
	if (nr == SYS_epoll_wait)
		return true;
#endif
	return nr == SYS_epoll_pwait || nr == SYS_epoll_pwait2 || nr == SYS_io_uring_enter;
}
