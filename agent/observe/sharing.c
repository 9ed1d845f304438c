// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Lends the targets that a resident agent has open to a caller who asks about them. */
#include "base/duration.h"
#include "observe/target_private.h"

void targets_open_overlapping(struct targets *opened, const struct observer *observer,
			      const struct ids *lineage)
{
	struct target *holder = NULL;

	vector_each(id, lineage)
		holder = holder ?: target_find(observer, *id);
	vector_each(target, &observer->targets) {
		if (holder ? *target != holder :
			     !cgroup_is_within(&(*target)->group, lineage->items[0]))
			continue;
		vector_append(opened, target_share(*target));
	}
}

void targets_close(struct targets *targets)
{
	vector_each(target, targets)
		target_close(target);
	vector_free(targets);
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
