// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/statedir.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/auto.h"
#include "base/text.h"

/* The path and a file name have to fit in a Unix socket's address. */
#define STATEDIR_MAX_BYTES 80

static const char *statedir(void)
{
	const char *chosen = getenv("EBBTIDE_STATE_DIR");

	return chosen && *chosen ? chosen : "/run/ebbtide";
}

int statedir_prepare(void)
{
	const char *path = statedir();
	struct stat info;

	if (strlen(path) > STATEDIR_MAX_BYTES)
		return fail(-ENAMETOOLONG, "EBBTIDE_STATE_DIR is too long: the limit is %d bytes",
			    STATEDIR_MAX_BYTES);
	/* An image that is built from scratch has no /run. The next step reports a failure. */
	if (text_starts_with(path, "/run/"))
		mkdir("/run", 0755);
	if ((mkdir(path, 0700) && errno != EEXIST) || lstat(path, &info))
		return fail(-errno,
			    "cannot create %s: %m. Run as root with a writable /run, or set "
			    "EBBTIDE_STATE_DIR.",
			    path);
	if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || info.st_mode & 0022)
		return fail(-EPERM,
			    "%s must be a directory that only its owner, this user, can "
			    "write: remove it, or `chmod 700` it",
			    path);
	/* A service manager or a kubelet may have made it for us, readable by all. */
	if (info.st_mode & 0077 && chmod(path, 0700))
		return fail(-errno, "cannot make the state directory %s private to this user: %m",
			    path);
	return 0;
}

static bool is_bpf_mount(const char *path)
{
	struct statfs info;

	return !statfs(path, &info) && info.f_type == BPF_FS_MAGIC;
}

int statedir_prepare_pins(void)
{
	struct string pins = string_format("%s/pins", statedir());
	const char *path = pins.text;
	AUTO_CLOSE int lock_fd = -1;
	int err = statedir_prepare();

	if (err || is_bpf_mount(path))
		return err;
	/* Take a lock, because a second agent's mount would hide the pins in the first one's. */
	lock_fd = open(statedir(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock_fd < 0 || flock(lock_fd, LOCK_EX))
		return fail(-errno, "cannot lock %s: %m", statedir());

	if (is_bpf_mount(path))
		return 0;
	if ((mkdir(path, 0700) && errno != EEXIST) ||
	    mount("ebbtide", path, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700"))
		return fail(-errno,
			    "cannot mount a BPF file system at %s, where gates are kept: %m. "
			    "Grant CAP_SYS_ADMIN, or mount one there.",
			    path);
	return 0;
}

struct state_path statedir_scratch(const char *prefix)
{
	struct state_path path;
	uint64_t token;

	/* Agents in different PID namespaces may share the directory, and have the same pid. */
	if (getrandom(&token, sizeof(token), GRND_INSECURE) != sizeof(token))
		token = getpid();
	snprintf(path.text, sizeof(path.text), "%s/%sscratch-%" PRIx64, statedir(), prefix, token);
	return path;
}

int statedir_probe(void)
{
	struct state_path path = statedir_scratch("");
	AUTO_CLOSE int fd = -1;
	int err = statedir_prepare();

	if (err)
		return err;
	fd = open(path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || unlink(path.text) || flock(fd, LOCK_EX) || write(fd, "\n", 1) < 0)
		return fail(-errno,
			    "cannot write in %s: %m. Make it writable, or set EBBTIDE_STATE_DIR.",
			    statedir());
	return 0;
}

int statedir_open(const char *name)
{
	return open(string_format("%s/%s", statedir(), name).text, O_RDWR | O_CREAT | O_CLOEXEC,
		    0600);
}

struct state_path statedir_file(uint64_t cgroup_id, const char *suffix)
{
	struct state_path path;

	snprintf(path.text, sizeof(path.text), "%s/%" PRIu64 "%s", statedir(), cgroup_id, suffix);
	return path;
}

struct state_path statedir_pins(uint64_t cgroup_id)
{
	struct state_path path;

	snprintf(path.text, sizeof(path.text), "%s/pins/%" PRIu64, statedir(), cgroup_id);
	return path;
}

int statedir_write(uint64_t id, const char *suffix, const char *line)
{
	struct state_path path = statedir_file(id, suffix), draft = statedir_file(id, ".draft");
	AUTO_CLOSE int fd = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0 || dprintf(fd, "%s\n", line) < 0 || rename(draft.text, path.text))
		return fail(-errno, "cannot write %s: %m", path.text);
	return 0;
}

void statedir_list(const char *suffix, struct ids *cgroup_ids)
{
	AUTO_CLOSEDIR DIR *directory = opendir(statedir());
	const struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		char *rest;
		unsigned long long id = strtoull(entry->d_name, &rest, 10);

		if (id && !strcmp(rest, suffix) && !ids_contain(cgroup_ids, id))
			vector_append(cgroup_ids, id);
	}
}
