// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Lends the targets that a resident agent has open to a caller who asks about them. */
#include "base/auto.h"
#include "base/duration.h"
#include "observe/target_private.h"

static bool target_is_below(const struct target *target, uint64_t cgroup_id)
{
	AUTO(ids_free) struct ids lineage = {};

	cgroup_list_lineage(&target->group, &lineage);
	return ids_contain(&lineage, cgroup_id);
}

void targets_open_within(struct targets *opened, const struct observer *observer,
			 uint64_t cgroup_id)
{
	struct target *itself = target_find(observer, cgroup_id);

	vector_each(target, &observer->targets) {
		if (itself ? *target != itself : !target_is_below(*target, cgroup_id))
			continue;
		(*target)->users++;
		vector_append(opened, *target);
	}
}

void targets_close(struct targets *targets)
{
	vector_each(target, targets)
		target_close(target);
	vector_free(targets);
}

bool observer_has_target(const struct observer *observer, const struct ids *cgroup_ids)
{
	vector_each(id, cgroup_ids)
		if (target_find(observer, *id))
			return true;
	return false;
}

int target_sample_as(struct target *target, const struct options *options, uint64_t asked_ns,
		     const struct process_list *processes)
{
	const struct process_list nobody = {};
	int err;

	if (target->config.draining)
		return target_sample(target, clock_now_ns());
	target_set_bystanders(target, processes ?: &nobody);
	err = target_configure(target, options, asked_ns) ?: target_sample(target, clock_now_ns());
	target_set_bystanders(target, &nobody);
	target_end_drain(target);
	return err;
}
