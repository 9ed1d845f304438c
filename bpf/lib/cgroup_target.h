/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which target a cgroup or a task belongs to. */
#pragma once

#include "maps.h"

/* Returns the target that `cgrp` is in or under, or 0. */
static __always_inline __u64 cgroup_target(struct cgroup *cgrp)
{
	struct cgroup **ancestors = (void *)cgrp + bpf_core_field_offset(struct cgroup, ancestors);
	int depth = BPF_CORE_READ(cgrp, level);

	for (int level = 0; level < TARGET_DEPTH_MAX && level <= depth; level++) {
		struct cgroup *ancestor;
		__u64 id;

		bpf_probe_read_kernel(&ancestor, sizeof(void *), ancestors + level);
		id = BPF_CORE_READ(ancestor, kn, id);
		if (target_config(id))
			return id;
	}
	return 0;
}

static __always_inline __u64 task_target(struct task_struct *task)
{
	return cgroup_target(BPF_CORE_READ(task, cgroups, dfl_cgrp));
}
