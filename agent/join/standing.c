// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/standing.h"

#include <sys/param.h>

#include "base/auto.h"
#include "drain/suspension.h"
#include "join/lock.h"

static void standing_reset(struct standing *standing, enum service_state state)
{
	standing_free(standing);
	*standing = (struct standing){ .state = state };
}

static bool drain_find(const struct cgroup *group, struct standing *standing)
{
	AUTO(ids_free) struct ids locked = {};

	if (lock_peek(group->id, standing)) {
		standing->cgroup = (struct phrase){};
		return true;
	}
	lock_list(&locked);
	vector_each(id, &locked) {
		if (lock_peek(*id, standing) && paths_overlap(standing->cgroup.text, group->name))
			return true;
		standing_reset(standing, STATE_SERVING);
	}
	return false;
}

int standing_read(const struct watch *watch, struct standing *standing)
{
	bool is_populated = cgroup_fd_is_populated(watch->group->dir_fd);
	int found;

	standing_reset(standing, is_populated ? STATE_SERVING : STATE_EMPTY);
	if (!is_populated || drain_find(watch->group, standing))
		return 0;
	found = suspension_read(watch, standing);
	return MIN(found, 0);
}
