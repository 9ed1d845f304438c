// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/lock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/duration.h"
#include "base/json.h"
#include "join/wire.h"
#include "sys/statedir.h"

#define LOCK_SUFFIX ".lock"

static int file_lock(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct flock whole = { .l_type = F_WRLCK };
	struct stat info;

	if (fd < 0 || fcntl(fd, F_OFD_SETLK, &whole) || fstat(fd, &info))
		return fail(-errno, "cannot lock %s: %m", path);
	/* The lock's last holder may have removed the file after we opened it. */
	return info.st_nlink ? fd_take(&fd) : fail(-EAGAIN, "%s has just been removed", path);
}

int lock_take(uint64_t cgroup_id)
{
	return file_lock(statedir_file(cgroup_id, LOCK_SUFFIX).text);
}

/* With a rename, there is no moment at which a third process could take the lock. */
int lock_replace(uint64_t cgroup_id)
{
	struct state_path path = statedir_file(cgroup_id, LOCK_SUFFIX);
	struct state_path draft = statedir_file(cgroup_id, ".successor");
	AUTO_CLOSE int fd = file_lock(draft.text);

	if (fd >= 0 && rename(draft.text, path.text))
		return fail(-errno, "cannot replace %s: %m", path.text);
	return fd_take(&fd);
}

bool lock_was_replaced(int fd)
{
	struct stat info;

	return !fstat(fd, &info) && !info.st_nlink;
}

void lock_release(uint64_t cgroup_id, int *fd)
{
	if (*fd >= 0 && !lock_was_replaced(*fd))
		unlink(statedir_file(cgroup_id, LOCK_SUFFIX).text);
	fd_close(fd);
}

/* Several callers may do this at once, and none may remove a lock that another has taken since. */
void lock_break(uint64_t cgroup_id, pid_t leader)
{
	struct state_path path = statedir_file(cgroup_id, LOCK_SUFFIX);
	AUTO_CLOSE int fd = open(path.text, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int socket_fd = -1;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) || lock_was_replaced(fd))
		return;
	socket_fd = wire_connect(cgroup_id);
	if (socket_fd < 0 || socket_peer(socket_fd).pid != leader)
		return;
	wire_unlisten(cgroup_id);
	unlink(path.text);
}

void lock_describe(int fd, pid_t founder, const struct drain_report *report, uint64_t now_ns)
{
	AUTO_JSON struct json_object *note = json_new();
	const char *text;

	json_set_number(note, "pid", founder);
	json_set_text(note, "cgroup", report->cgroup);
	json_set_text(note, "verb", verb_names[report->options->verb]);
	json_set_text(note, "reason", report->options->reason);
	json_set_number(note, "began_ns", now_ns - report->elapsed_ns);
	json_set_number(note, "deadline_ns", time_after(now_ns, report->left_ns));
	text = json_line(note);
	/* The NUL is written too, to hide the tail of a longer note from before. */
	if (pwrite(fd, text, strlen(text) + 1, 0) < 0)
		log_note("warning: the drain goes on, but `ebbtide status` will not show this "
			 "drain: cannot write its lock file: %m");
}

/* Returns -1 if nobody holds the lock. */
static int lock_open_if_held(uint64_t id)
{
	AUTO_CLOSE int fd = open(statedir_file(id, LOCK_SUFFIX).text, O_RDONLY | O_CLOEXEC);
	struct flock holder = { .l_type = F_WRLCK };

	if (fd < 0 || fcntl(fd, F_OFD_GETLK, &holder) || holder.l_type == F_UNLCK)
		return -1;
	return fd_take(&fd);
}

bool lock_is_held(uint64_t id)
{
	AUTO_CLOSE int fd = lock_open_if_held(id);

	return fd >= 0;
}

bool lock_note_parse(const struct json_object *note, struct service_status *status, uint64_t now_ns)
{
	int verb = verb_find(json_text(note, "verb") ?: "");
	const char *reason = json_text(note, "reason");

	if (verb < 0)
		return false;
	*status = (struct service_status){
		.state = STATE_DRAINING,
		.reason = reason ? must(strdup(reason)) : NULL,
		.for_ns = time_until(now_ns, json_number(note, "began_ns")),
		.verb = verb,
		.cgroup = string_format("%s", json_text(note, "cgroup") ?: ""),
		.pid = (pid_t)json_number(note, "pid"),
		.left_ns = time_until(json_number(note, "deadline_ns"), now_ns),
	};
	return true;
}

bool lock_peek(uint64_t cgroup_id, struct service_status *status)
{
	AUTO_CLOSE int fd = lock_open_if_held(cgroup_id);
	AUTO_JSON struct json_object *note = fd < 0 ? NULL : json_object_from_fd(fd);

	return lock_note_parse(note, status, clock_now_ns());
}

void lock_list(struct ids *cgroup_ids)
{
	statedir_list(LOCK_SUFFIX, cgroup_ids);
}
