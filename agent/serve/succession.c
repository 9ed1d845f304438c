// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "serve/succession.h"

#include <fcntl.h>
#include <zlib.h>

#include "base/auto.h"
#include "base/log.h"
#include "sys/netns.h"
#include "sys/statedir.h"

/* Returns the file, and turns `lock` into an agent's lock that conflicts with it, or F_UNLCK. */
static int lock_examine(struct flock *lock)
{
	AUTO_CLOSE int fd = -1;
	int err = statedir_prepare();

	if (err)
		return err;
	fd = statedir_open("agents");
	if (fd < 0 || fcntl(fd, F_GETLK, lock))
		return fail(-errno, "cannot use the state directory: %m. Check /run/ebbtide, or "
				    "EBBTIDE_STATE_DIR.");
	return fd_take(&fd);
}

int succession_claim(const struct options *options)
{
	uLong address =
		crc32(netns_own_inode(), (const Bytef *)&options->listen, sizeof(options->listen));
	off_t byte = (off_t)address * 2 + options->kubernetes;
	struct flock held = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };
	AUTO_CLOSE int fd = lock_examine(&held);

	if (fd < 0)
		return fd;
	if (fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_RDLCK, .l_start = byte, .l_len = 1 }))
		return fail(-errno, "cannot take a lock in the state directory: %m");
	/* A pod waits to be deleted: the kubelet would restart one that exited by itself. */
	if (held.l_type != F_UNLCK && held.l_pid > 0 && options->kubernetes && !options->in_pod)
		kill(held.l_pid, SIGNAL_SUCCEEDED);
	return fd_take(&fd);
}

int succession_check_ready(void)
{
	struct flock held = { .l_type = F_WRLCK };
	AUTO_CLOSE int fd = lock_examine(&held);

	if (fd < 0)
		return fd;
	return held.l_type == F_UNLCK ? fail(-ESRCH, "no agent is ready") : 0;
}
