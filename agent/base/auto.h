/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Variables that release what they hold when they go out of scope. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

static inline void fd_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

/* Hands the descriptor on, so that leaving the scope no longer closes it. */
static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void pointer_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void stream_close(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

static inline void directory_close(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_CLOSE AUTO(fd_close)
#define AUTO_FREE AUTO(pointer_free)
#define AUTO_FCLOSE AUTO(stream_close)
#define AUTO_CLOSEDIR AUTO(directory_close)
