// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/syscalls.h"

#include <sys/syscall.h>

#define MOVES_BYTES(call) [SYS_##call] = { #call, SYSCALL_MOVES_BYTES }
#define WORKS_ON_FD(call) [SYS_##call] = { #call, SYSCALL_WORKS_ON_FD }
#define WORKS(call) [SYS_##call] = { #call, SYSCALL_WORKS }
/* These can wait for ever (a FIFO, a lock), so they are listed only to be named. */
#define NAMED(call) [SYS_##call] = { #call, SYSCALL_PARKED }

const struct syscall_info syscall_table[SYSCALLS_MAX] = {
	MOVES_BYTES(read),
	MOVES_BYTES(readv),
	MOVES_BYTES(pread64),
	MOVES_BYTES(preadv),
	MOVES_BYTES(preadv2),
	MOVES_BYTES(write),
	MOVES_BYTES(writev),
	MOVES_BYTES(pwrite64),
	MOVES_BYTES(pwritev),
	MOVES_BYTES(pwritev2),
	MOVES_BYTES(sendfile),
	MOVES_BYTES(splice),
	WORKS_ON_FD(copy_file_range),
	WORKS_ON_FD(fsync),
	WORKS_ON_FD(fdatasync),
	WORKS_ON_FD(sync_file_range),
	WORKS_ON_FD(syncfs),
	WORKS_ON_FD(fallocate),
	WORKS_ON_FD(ftruncate),
	WORKS(sync),
	WORKS(msync),
	WORKS(truncate),
	WORKS(renameat2),
	WORKS(linkat),
	WORKS(unlinkat),
	WORKS(mkdirat),
	WORKS(connect),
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
	WORKS(rename),
	WORKS(renameat),
	WORKS(link),
	WORKS(unlink),
	WORKS(mkdir),
	WORKS(rmdir),
	NAMED(open),
	NAMED(vfork),
#endif
};
