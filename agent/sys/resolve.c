// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/resolve.h"

#include "base/auto.h"
#include "base/text.h"
#include "policy/guard.h"
#include "sys/cgroup_find.h"
#include "sys/mounts.h"
#include "sys/procs.h"

static pid_t self_pid;

void resolve_set_self(pid_t pid)
{
	self_pid = pid;
}

int resolve_top(struct cgroup *top, const struct options *options)
{
	struct mount mount;
	int err = mount_find_widest(&mount);

	if (err)
		return err;
	if (!options->under)
		return cgroup_open_path(top, mount.point);
	err = cgroup_open(top, options->under);
	if (err == -ENOENT)
		return fail(err,
			    "no cgroup %s in the v2 tree at %s: give --under a cgroup that exists, "
			    "such as /system.slice",
			    options->under, mount.point);
	return err;
}

/* With Delegate=, systemd runs a unit's ExecStop= in a cgroup of its own below the unit's. */
static int self_open(struct cgroup *group)
{
	AUTO_FREE char *unit = NULL;
	int err = cgroup_open_by_pid(group, self_pid ?: getpid());

	if (err || !text_ends_with(group->name, ".service/.control"))
		return err;
	unit = path_join(group->path, "..");
	cgroup_close(group);
	return cgroup_open_path(group, unit);
}

int resolve_queried(struct cgroup *group, const struct options *options,
		    const struct name_query *query)
{
	AUTO(cgroup_close) struct cgroup top = {};

	if (options->cgroup)
		return cgroup_open(group, options->cgroup);
	if (options->container)
		return resolve_top(&top, options) ?:
			       container_find(group, &top, options->under, options->container,
					      query);
	for (enum option_id id = OPTION_UNIT; id <= OPTION_POD; id++)
		if (options->given[id])
			return resolve_top(&top, options) ?:
				       cgroup_find(group, &top, id, options->given[id]);
	return options->self ? self_open(group) : cgroup_open_by_pid(group, options->pid);
}

int resolve_target(struct cgroup *group, const struct options *options)
{
	struct name_query query;

	name_query_run(&query, options);
	return resolve_queried(group, options, &query);
}

static int outsiders_check(const struct cgroup *group, pid_t pid)
{
	AUTO(process_list_free) struct process_list processes = {};
	unsigned long long self = getpid();
	int err = procs_list(group, &(struct ids){ .items = &self, .count = 1 }, &processes);

	vector_each(process, &processes)
		if (!err && !process->spared && !process_list_descends(&processes, process, pid))
			return fail(-EPERM,
				    "%s also holds %s[%d], which is outside the tree of process "
				    "%d, and would be drained with it: give the service a cgroup "
				    "of its own, or add --broad to drain the whole cgroup",
				    group->name, process->comm, process->pid, pid);
	return err;
}

int resolve_check_single(const struct cgroup *group, const struct options *options)
{
	const char *kind = guard_broad_kind(group->name);

	if (cgroup_fd_is_root(group->dir_fd))
		return fail(-EPERM,
			    "the target is the root cgroup, which is the whole machine: give "
			    "the service a cgroup of its own, as `ebbtide run` does");
	if (options->broad)
		return 0;
	if (kind)
		return fail(-EPERM,
			    "%s is %s, which may hold several services: name one service, or add "
			    "--broad to drain all of them",
			    group->name, kind);
	return options->pid ? outsiders_check(group, options->pid) : 0;
}
