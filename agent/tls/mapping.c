// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/auto.h"
#include "base/text.h"
#include "tls/mapping_private.h"

/* Reads a number and the separator after it. */
static bool field_take(char **at, int base, char separator, uint64_t *number)
{
	char *start = *at;

	*number = strtoull(start, at, base);
	return *at > start && *(*at)++ == separator;
}

bool mapping_parse(struct mapping *mapping, char *line)
{
	uint64_t offset, major, minor, inode;
	char *at = line;

	if (!field_take(&at, 16, '-', &mapping->start) ||
	    !field_take(&at, 16, ' ', &mapping->end) || strnlen(at, 5) < 5)
		return false;
	mapping->is_executable = at[2] == 'x';
	at += 5;
	if (!field_take(&at, 16, ' ', &offset) || !field_take(&at, 16, ':', &major) ||
	    !field_take(&at, 16, ' ', &minor) || !field_take(&at, 10, ' ', &inode))
		return false;
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	mapping->device = makedev(major, minor);
	mapping->inode = inode;
	mapping->path = at;
	return inode && at[0] == '/';
}

int mapping_open(int path_fd)
{
	struct stat status;
	int fd;

	if (fstat(path_fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENODEV;
	/* Without O_NONBLOCK, the service could hold this up with a lease. */
	fd = open(string_format("/proc/self/fd/%d", path_fd).text,
		  O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static bool is_mapped_at(const struct mapping *mapping, uintptr_t address)
{
	AUTO_FCLOSE FILE *maps = fopen("/proc/self/maps", "re");
	AUTO_FREE char *line = NULL;
	struct mapping own;
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0)
		if (mapping_parse(&own, line) && own.start == address)
			return own.device == mapping->device && own.inode == mapping->inode;
	return false;
}

/* Where stat() and maps name a file differently, a page of it, never touched, gives its other name.
 */
static bool is_same_file(const struct mapping *mapping, int path_fd)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	bool is_same;
	void *page;

	if (path_fd < 0 || fstat(path_fd, &status))
		return false;
	if (status.st_dev == mapping->device && status.st_ino == mapping->inode)
		return true;
	fd = mapping_open(path_fd);
	page = fd < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	if (page == MAP_FAILED)
		return false;
	is_same = is_mapped_at(mapping, (uintptr_t)page);
	munmap(page, 1);
	return is_same;
}

/* A path in maps has no symbolic links, so one that is there now was put there since. */
static int path_locate(int directory_fd, const char *root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS };
	AUTO_CLOSE int root_fd = openat(directory_fd, root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root_fd < 0 ? -1 : (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

int mapping_locate(const struct mapping *mapping, int proc_fd)
{
	struct string link =
		string_format("map_files/%llx-%llx", (unsigned long long)mapping->start,
			      (unsigned long long)mapping->end);
	AUTO_CLOSE int fd = openat(proc_fd, link.text, O_PATH | O_CLOEXEC);

	if (fd >= 0)
		return fd_take(&fd);
	if (errno != EPERM && errno != EACCES)
		return -errno;

	/* That takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. A file that has a name takes less. */
	fd = path_locate(proc_fd, "root", mapping->path);
	if (is_same_file(mapping, fd))
		return fd_take(&fd);
	fd_close(&fd);
	/* The program itself can be reached even when it has been replaced. */
	fd = openat(proc_fd, "exe", O_PATH | O_CLOEXEC);
	if (is_same_file(mapping, fd))
		return fd_take(&fd);
	fd_close(&fd);
	/* The paths of a process that has only called chroot() begin at our own root. */
	fd = path_locate(AT_FDCWD, "/", mapping->path);
	return is_same_file(mapping, fd) ? fd_take(&fd) : -EPERM;
}
