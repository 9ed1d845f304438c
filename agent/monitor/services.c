// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "monitor/services.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "policy/guard.h"
#include "policy/layouts.h"
#include "sys/pseudofile.h"

struct finder {
	const struct cgroup *top;
	bool only_pods;
	struct cgroup_watch *watcher;
	void (*take)(void *context, const struct cgroup_entry *entry);
	void *context;
};

static bool has_own_processes(int dir_fd)
{
	char first[8] = "";

	pseudofile_read(dir_fd, "cgroup.procs", first, sizeof(first));
	return *first;
}

static bool entry_is_service(const struct finder *finder, const struct cgroup_entry *entry, int fd)
{
	if (*layout_pod_uid(entry->name).text)
		return true;
	/* A slice or a login session is not a service, but may contain some. */
	if (finder->only_pods || guard_broad_kind(entry->name) || cgroup_fd_is_root(fd))
		return false;
	if (*layout_container_id(entry->name).text || text_ends_with(entry->name, ".service"))
		return true;
	cgroup_watch_arrivals(finder->watcher, entry->path);
	return has_own_processes(fd);
}

static bool service_visit(void *context, const struct cgroup_entry *entry)
{
	const struct finder *finder = context;
	AUTO_CLOSE int fd = -1;

	if (finder->only_pods && entry->id != finder->top->id &&
	    !*layout_pod_uid(entry->name).text && !layout_may_hold_pods(entry->name))
		return false;
	cgroup_watch_population(finder->watcher, entry->path);
	fd = open(entry->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || !cgroup_fd_is_populated(fd))
		return false;
	if (entry_is_service(finder, entry, fd)) {
		finder->take(finder->context, entry);
		return false;
	}
	cgroup_watch_children(finder->watcher, entry->path);
	return true;
}

void services_find(const struct cgroup *top, bool only_pods, struct cgroup_watch *watcher,
		   void (*take)(void *context, const struct cgroup_entry *entry), void *context)
{
	cgroup_walk(top, service_visit, &(struct finder){ top, only_pods, watcher, take, context });
}

void service_watch(const char *path, const char *name, struct cgroup_watch *watcher)
{
	const char *below_mount = path + strlen(path) - MIN(strlen(name), strlen(path));

	for (const char *end = strchr(below_mount, '/'); end; end = strchr(end + 1, '/')) {
		AUTO_FREE char *parent = must(strndup(path, end - path));

		cgroup_watch_children(watcher, parent);
	}
	cgroup_watch_population(watcher, path);
}
