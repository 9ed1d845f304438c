// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/trusted.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/auto.h"
#include "base/log.h"
#include "base/memory.h"

#define OTHERS_WRITE (S_IWGRP | S_IWOTH)

/* `part` is `path` itself, or a directory that leads to it. */
static int writers_check(const char *path, const char *part, uid_t owner, bool others_can_write)
{
	if (owner && owner != geteuid())
		return fail(-EPERM,
			    "%s: another user could write it, as %s belongs to uid %u: run `chown "
			    "root` on that, or use a copy elsewhere",
			    path, part, owner);
	if (others_can_write)
		return fail(-EPERM, "%s: another user could write it: run `chmod go-w %s`", path,
			    part);
	return 0;
}

/* Kubernetes gives a ConfigMap's directory mode 777, and mounts it read-only. */
static bool directory_is_shared(const char *path, mode_t mode)
{
	struct statvfs mount;

	return mode & OTHERS_WRITE && (statvfs(path, &mount) || !(mount.f_flag & ST_RDONLY));
}

/* Whoever can write to a directory can replace what is in it, unless it is sticky. */
static int ancestors_check(const char *path, const char *start)
{
	AUTO_FREE char *part = realpath(start, NULL);
	struct stat info;
	int err;

	for (char *slash;; slash[slash == part] = '\0') {
		if (!part || stat(part, &info))
			return fail(-errno, "cannot read %s: %m", path);
		err = writers_check(path, part, info.st_uid,
				    S_ISDIR(info.st_mode) && !(info.st_mode & S_ISVTX) &&
					    directory_is_shared(part, info.st_mode));
		if (err || !part[1])
			return err;
		slash = strrchr(part, '/');
	}
}

/* If `path` is a symbolic link, the directories above both the link and the file count. */
static int path_check(const char *path)
{
	AUTO_FREE char *copy = must(strdup(path));
	struct stat link = {};
	int err;

	lstat(path, &link);
	err = writers_check(path, path, link.st_uid, false);
	return err ?: ancestors_check(path, path) ?: ancestors_check(path, dirname(copy));
}

int trusted_check_directory(const char *path)
{
	struct stat info;

	if (stat(path, &info))
		return fail(-errno, "cannot read %s: %m", path);
	return writers_check(path, path, info.st_uid, directory_is_shared(path, info.st_mode)) ?:
		       path_check(path);
}

int trusted_read(const char *path, size_t limit, char **bytes, size_t *length)
{
	/* Without O_NONBLOCK, opening a named pipe would block. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), err;
	AUTO_FCLOSE FILE *file = fd < 0 ? NULL : must(fdopen(fd, "r"));
	struct stat info;

	if (!file || fstat(fd, &info))
		return fail(-errno, "cannot read %s: %m", path);
	if (!S_ISREG(info.st_mode))
		return fail(-EINVAL, "%s is not a regular file", path);
	err = writers_check(path, path, info.st_uid, info.st_mode & OTHERS_WRITE);
	err = err ?: path_check(path);
	if (err)
		return err;
	*bytes = must(malloc(limit));
	*length = fread(*bytes, 1, limit, file);
	return ferror(file) ? fail(-errno, "cannot read %s: %m", path) : 0;
}
