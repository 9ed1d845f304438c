// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opens and closes targets. Closing one releases all that the other files have attached for it. */
#include <unistd.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/text.h"
#include "observe/target_private.h"
#include "sys/procs.h"

/* The BPF programs count a process towards one target only. A removed cgroup will never have one.
 */
static int overlap_check(const struct observer *observer, const struct cgroup *group)
{
	vector_each(other, &observer->targets) {
		const char *name = (*other)->group.name;

		if (paths_overlap(name, group->name) &&
		    !faccessat((*other)->group.dir_fd, "cgroup.procs", F_OK, 0))
			return fail(-EBUSY,
				    "cannot watch %s beside %s: one contains the other, so name "
				    "only one of them",
				    group->name, name);
	}
	return 0;
}

static int depth_check(const struct cgroup *group)
{
	int depth = 0;

	for (const char *each = group->name; *each; each++)
		depth += *each == '/';
	if (depth >= TARGET_DEPTH_MAX)
		return fail(-ERANGE, "a target can be %d cgroups deep at most: name one above %s",
			    TARGET_DEPTH_MAX - 1, group->name);
	return 0;
}

struct target *target_share(struct target *target)
{
	target->users++;
	return target;
}

int target_open(struct target **opened, struct observer *observer, const struct cgroup *group,
		const struct options *options)
{
	struct target *target = target_find(observer, group->id);
	int err;

	if (target) {
		*opened = target_share(target);
		return 0;
	}
	err = depth_check(group) ?: overlap_check(observer, group) ?: procs_check_visible(group);
	if (err)
		return err;

	target = pages_new(sizeof(*target));
	target->users = 1;
	target->observer = observer;
	target->sample_wanted_ns = FOREVER;
	vector_append(&observer->targets, target);
	err = cgroup_copy(&target->group, group) ?: config_create(target, options);
	if (err)
		target_close(&target);
	*opened = target;
	return err;
}

void target_close(struct target **closing)
{
	struct target *target = *closing;

	*closing = NULL;
	if (!target)
		return;
	if (--target->users == 1 && target_is_watched_unfollowed(target))
		tracking_stop(target);
	if (target->users)
		return;
	/* The announcer goes first, as it enters the namespaces to detach. */
	target_stop_announcing(target);
	writes_stop(target);
	tls_stop(target);
	explainer_stop(target);
	config_destroy(target);
	tracking_stop(target);
	namespaces_close(&target->namespaces);

	vector_each(each, &target->observer->targets)
		if (*each == target)
			vector_remove(&target->observer->targets, each);
	findings_free(&target->found);
	vector_free(&target->quiet.listeners);
	jobs_free(&target->jobs);
	vector_free(&target->losses);
	cgroup_close(&target->group);
	pages_free(target, sizeof(*target));
}

const struct cgroup *target_cgroup(const struct target *target)
{
	return &target->group;
}

bool target_is_shared(const struct target *target)
{
	return target->users > 1;
}
