// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/cgroup.h"

#include <fcntl.h>
#include <ftw.h>
#include <string.h>

#include "base/auto.h"
#include "base/text.h"
#include "sys/pseudofile.h"

#define FILEID_KERNFS 0xfe
#define WALK_FDS_MAX 16

int cgroup_fd_by_id(const struct cgroup *neighbour, uint64_t id)
{
	AUTO_FREE struct file_handle *handle = must(malloc(sizeof(*handle) + sizeof(id)));
	int fd;

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	fd = open_by_handle_at(neighbour->dir_fd, handle, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

bool cgroup_fd_is_root(int dir_fd)
{
	return !faccessat(dir_fd, "cgroup.procs", F_OK, 0) &&
	       faccessat(dir_fd, "cgroup.events", F_OK, 0);
}

bool cgroup_fd_is_populated(int dir_fd)
{
	char events[128];
	int err = pseudofile_read(dir_fd, "cgroup.events", events, sizeof(events));

	/* Any other failure, such as running out of descriptors, must not pass for an exit. */
	if (err)
		return (err != -ENOENT && err != -ENODEV) || cgroup_fd_is_root(dir_fd);
	return !strstr(events, "populated 0");
}

int cgroup_open_events(const struct cgroup *group)
{
	int fd = openat(group->dir_fd, "cgroup.events", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail(-errno, "cannot open %s/cgroup.events: %m", group->path) : fd;
}

/* A cgroup may be removed during a walk, and a threaded one lists no processes of its own. */
static int error_unless_gone(int error)
{
	return error == ENOENT || error == ENODEV || error == EOPNOTSUPP ? 0 : -error;
}

static int pids_read(int dir_fd, struct ids *pids)
{
	int fd = openat(dir_fd, "cgroup.procs", O_RDONLY | O_CLOEXEC);
	AUTO_FCLOSE FILE *list = fd < 0 ? NULL : must(fdopen(fd, "r"));
	char line[32];

	if (!list)
		return error_unless_gone(errno);
	while (fgets(line, sizeof(line), list))
		vector_append(pids, strtoull(line, NULL, 10));
	return ferror(list) ? error_unless_gone(errno) : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int pids_walk(int parent_fd, const char *name, struct ids *pids)
{
	int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *directory = fd < 0 ? NULL : must(fdopendir(fd));
	const struct dirent *entry;
	int err;

	if (!directory)
		return error_unless_gone(errno);
	err = pids_read(fd, pids);
	while (!err && (entry = readdir(directory)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			err = pids_walk(fd, entry->d_name, pids);
	return err;
}

int cgroup_list_pids(const struct cgroup *group, struct ids *pids)
{
	int err = pids_walk(group->dir_fd, ".", pids);

	if (err)
		return fail(err, "cannot list the processes of %s: %s", group->name,
			    strerror(-err));
	return 0;
}

static int cgroup_write(const struct cgroup *group, const char *file, const char *text)
{
	AUTO_CLOSE int fd = openat(group->dir_fd, file, O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		return fail(-errno, "cannot write %s/%s: %m", group->path, file);
	return 0;
}

void cgroup_list_lineage(const struct cgroup *group, struct ids *ids)
{
	struct string path = string_format(".");
	struct stat own, info;

	if (fstat(group->dir_fd, &own))
		return;
	for (info = own; info.st_dev == own.st_dev && !ids_contain(ids, info.st_ino);) {
		vector_append(ids, info.st_ino);
		path = string_format("%s/..", path.text);
		if (fstatat(group->dir_fd, path.text, &info, 0))
			return;
	}
}

bool cgroup_is_within(const struct cgroup *group, uint64_t ancestor_id)
{
	AUTO(ids_free) struct ids lineage = {};

	cgroup_list_lineage(group, &lineage);
	return ids_contain(&lineage, ancestor_id);
}

int cgroup_kill(const struct cgroup *group)
{
	return cgroup_write(group, "cgroup.kill", "1");
}

int cgroup_enter(const struct cgroup *group)
{
	return cgroup_write(group, "cgroup.procs", "0");
}

int cgroup_adopt(const struct cgroup *group, pid_t pid)
{
	return cgroup_write(group, "cgroup.procs", string_format("%d", pid).text);
}

bool cgroup_has_process(const struct cgroup *group, pid_t pid)
{
	AUTO(ids_free) struct ids pids = {};

	cgroup_list_pids(group, &pids);
	return ids_contain(&pids, pid);
}

bool cgroup_step_out(const struct cgroup *group)
{
	struct string up = string_format("..");
	int err;

	if (!cgroup_has_process(group, getpid()))
		return false;
	/*
	 * A cgroup with controllers enabled for its children refuses processes with EBUSY. The loop
	 * ends above the mount at the latest, where there is no such file.
	 */
	while ((err = cgroup_write(group, string_format("%s/cgroup.procs", up.text).text, "0")) ==
	       -EBUSY)
		up = string_format("%s/..", up.text);
	return !err;
}

void cgroup_dissolve(const struct cgroup *group)
{
	AUTO_CLOSE int above = openat(group->dir_fd, "../cgroup.procs", O_WRONLY | O_CLOEXEC);
	AUTO(ids_free) struct ids pids = {};

	cgroup_list_pids(group, &pids);
	vector_each(pid, &pids)
		dprintf(above, "%llu", *pid);
	cgroup_remove(group);
}

static int directory_remove(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info;
	(void)walk;
	if (type == FTW_DP)
		rmdir(path);
	return 0;
}

void cgroup_remove(const struct cgroup *group)
{
	nftw(group->path, directory_remove, WALK_FDS_MAX, FTW_DEPTH | FTW_PHYS);
}
