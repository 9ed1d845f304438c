// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opens a cgroup by its path, its name or one of its processes. */
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/auto.h"
#include "base/text.h"
#include "sys/cgroup.h"
#include "sys/mounts.h"
#include "sys/pseudofile.h"

static long filesystem_of(const char *path)
{
	struct statfs info;

	return statfs(path, &info) ? 0 : info.f_type;
}

static bool is_threaded(int dir_fd)
{
	char type[32];

	pseudofile_read(dir_fd, "cgroup.type", type, sizeof(type));
	return text_starts_with(type, "threaded");
}

int cgroup_open_path(struct cgroup *group, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct mount mount;
	struct stat info;
	char *real;
	int err;

	if (fd < 0 && errno == ENOTDIR)
		return fail(-ENOTDIR, "%s is a file: name the cgroup's directory", path);
	if (fd < 0 || fstat(fd, &info))
		return fail(-errno, "cannot open the cgroup %s: %m", path);
	if (is_threaded(fd))
		return fail(-EINVAL, "%s holds threads, not processes: name the cgroup above it",
			    path);
	err = mount_find_by_fd(&mount, fd);
	if (err)
		return err;
	real = realpath(path, NULL);
	if (!real)
		return fail(-errno, "cannot find the real path of the cgroup %s: %m", path);

	*group = (struct cgroup){ .dir_fd = fd_take(&fd), .id = info.st_ino, .path = real };
	/* A mount whose root is outside our cgroup namespace is named as if it were the root. */
	group->name = path_join(text_starts_with(mount.root, "/..") ? "/" : mount.root,
				path_below(real, mount.point) ?: real);
	return 0;
}

int cgroup_open(struct cgroup *group, const char *typed)
{
	AUTO_FREE char *trimmed = text_trimmed(typed);
	AUTO_FREE char *from_root = NULL;
	/* The user may have pasted a whole line of /proc/PID/cgroup. */
	const char *path = trimmed + (text_starts_with(trimmed, "0::/") ? 3 : 0);
	long filesystem = filesystem_of(path);
	struct mount mount;
	int err;

	if (filesystem == CGROUP2_SUPER_MAGIC && (*path == '/' || *path == '.'))
		return cgroup_open_path(group, path);
	if (filesystem == CGROUP_SUPER_MAGIC && *path == '/')
		return fail(-EINVAL,
			    "%s is a cgroup v1, and ebbtide needs v2: use --pid, or the "
			    "path after `0::` in /proc/PID/cgroup",
			    path);

	err = mount_find_widest(&mount);
	if (err)
		return err;
	from_root = path_join(mount.point, path_below(path, mount.root) ?: path);
	if (filesystem_of(from_root) == CGROUP2_SUPER_MAGIC)
		return cgroup_open_path(group, from_root);
	if (filesystem == CGROUP2_SUPER_MAGIC)
		return cgroup_open_path(group, path);
	return fail(-ENOENT,
		    "no cgroup %s in the v2 tree at %s: check that the service is running. Name it "
		    "with --unit, --container or --pid, or give the path after `0::` in "
		    "/proc/PID/cgroup",
		    path, mount.point);
}

int cgroup_open_by_pid(struct cgroup *group, pid_t pid)
{
	/* Under another PID namespace's /proc, only "self" is sure to be us. */
	struct string who = pid == getpid() ? string_format("self") : string_format("%d", pid);
	AUTO_FCLOSE FILE *list = fopen(string_format("/proc/%s/cgroup", who.text).text, "re");
	AUTO_FREE char *line = NULL;
	AUTO_FREE char *path = NULL;
	const char *below;
	struct mount mount;
	size_t size = 0;
	int err;

	err = mount_find_widest(&mount);
	if (err)
		return err;
	do {
		if (!list || getline(&line, &size, list) <= 0)
			return fail(
				-ESRCH,
				"no process %d: it may have exited already. Check the id with ps",
				pid);
	} while (!text_starts_with(line, "0::"));
	line[strcspn(line, "\n")] = '\0';

	below = path_below(line + 3, mount.root);
	if (!below || text_starts_with(below, "/../") || !strcmp(below, "/.."))
		return fail(-ENOENT,
			    "cannot find the cgroup of process %d under %s, since that mount "
			    "belongs to another cgroup namespace: use --cgroup",
			    pid, mount.point);
	path = path_join(mount.point, below);
	return cgroup_open_path(group, path);
}

int cgroup_create_child(struct cgroup *child, const struct cgroup *parent)
{
	AUTO_FREE char *path = path_join(parent->path, "ebbtide-XXXXXX");

	/* Language runtimes read their limits from the cgroup, whichever user they run as. */
	if (!mkdtemp(path) || chmod(path, 0755))
		return fail(-errno,
			    "cannot create a cgroup in %s: %m. Run as root, with cgroup v2 "
			    "mounted read-write.",
			    parent->path);
	return cgroup_open_path(child, path);
}

int cgroup_copy(struct cgroup *copy, const struct cgroup *group)
{
	int fd = fcntl(group->dir_fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return fail(-errno, "cannot open the cgroup %s: %m", group->path);
	*copy = (struct cgroup){ fd, group->id, must(strdup(group->path)),
				 must(strdup(group->name)) };
	return 0;
}

void cgroup_close(struct cgroup *group)
{
	if (group->path)
		close(group->dir_fd);
	free(group->path);
	free(group->name);
	*group = (struct cgroup){};
}
