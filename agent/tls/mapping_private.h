/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A file that a process has mapped as code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	uint64_t start;
	uint64_t end;
	bool is_executable;
	dev_t device; /* on overlayfs and btrfs, this is not the one that stat() gives */
	ino_t inode;
	const char *path;
};

/* Takes a line of /proc/PID/maps, which `path` then points into. False unless it is of a file. */
bool mapping_parse(struct mapping *mapping, char *line);

/*
 * Returns an O_PATH descriptor of the very file that is mapped, or a negative errno: -ENOENT if
 * there is no such mapping any more. `proc_fd` is the process's directory.
 */
int mapping_locate(const struct mapping *mapping, int proc_fd);

/* Opens what an O_PATH descriptor refers to for reading, if it is a regular file. */
int mapping_open(int path_fd);
