// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/cgroup_watch.h"

#include <sys/inotify.h>

#include "base/auto.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/timer.h"

struct cgroup_watch {
	int inotify_fd;
	struct event *readable;
	cgroup_change_handler *handler;
	void *context;
	struct ids wanted; /* asked for since the last sweep */
	struct ids kept; /* left by the last sweep */
	bool was_refused;
	bool has_warned;
};

static void on_readable(int fd, short what, void *context)
{
	char changes[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	ssize_t length = read(fd, changes, sizeof(changes));
	const struct cgroup_watch *watcher = context;

	(void)what;
	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *change = (const void *)(changes + at);

		if (!(change->mask & IN_IGNORED))
			watcher->handler(watcher->context,
					 change->mask & IN_Q_OVERFLOW ? WATCH_ANY : change->wd);
		at += (ssize_t)(sizeof(*change) + change->len);
	}
}

int cgroup_watch_open(struct cgroup_watch **opened, struct event_base *loop,
		      cgroup_change_handler *handler, void *context)
{
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	struct cgroup_watch *watcher;

	if (fd < 0)
		return fail(-errno, "cannot watch the cgroup tree: %m. Raise "
				    "fs.inotify.max_user_instances.");
	watcher = NEW(struct cgroup_watch);
	*watcher =
		(struct cgroup_watch){ .inotify_fd = fd, .handler = handler, .context = context };
	watcher->readable = must(event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, watcher));
	event_add(watcher->readable, NULL);
	*opened = watcher;
	return 0;
}

void cgroup_watch_close(struct cgroup_watch **closing)
{
	struct cgroup_watch *watcher = *closing;

	if (!watcher)
		return;
	event_release(&watcher->readable);
	close(watcher->inotify_fd);
	ids_free(&watcher->wanted);
	ids_free(&watcher->kept);
	free(watcher);
	*closing = NULL;
}

static int watch_add(struct cgroup_watch *watcher, const char *directory, const char *name,
		     uint32_t changes)
{
	AUTO_FREE char *path = path_join(directory, name);
	int watch;

	if (!watcher)
		return -EBADF;
	watch = inotify_add_watch(watcher->inotify_fd, path, changes);
	if (watch >= 0) {
		vector_append(&watcher->wanted, watch);
		return watch;
	}
	watch = -errno;
	if (watch == -ENOENT || watch == -ENODEV)
		return watch;
	if (!watcher->has_warned)
		log_note("warning: cannot watch %s: %m. Raise fs.inotify.max_user_watches.",
			 directory);
	watcher->was_refused = watcher->has_warned = true;
	return watch;
}

int cgroup_watch_children(struct cgroup_watch *watcher, const char *path)
{
	return watch_add(watcher, path, ".", IN_CREATE | IN_DELETE);
}

int cgroup_watch_population(struct cgroup_watch *watcher, const char *path)
{
	return watch_add(watcher, path, "cgroup.events", IN_MODIFY);
}

int cgroup_watch_arrivals(struct cgroup_watch *watcher, const char *path)
{
	return watch_add(watcher, path, "cgroup.procs", IN_MODIFY);
}

bool cgroup_watch_sweep(struct cgroup_watch *watcher)
{
	bool is_whole = !watcher->was_refused;

	vector_each(watch, &watcher->kept)
		if (!ids_contain(&watcher->wanted, *watch))
			inotify_rm_watch(watcher->inotify_fd, (int)*watch);
	ids_free(&watcher->kept);
	watcher->kept = watcher->wanted;
	watcher->wanted = (struct ids){};
	watcher->was_refused = false;
	return is_whole;
}
