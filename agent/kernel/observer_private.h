/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the files of this folder that use the loaded programs and maps. */
#pragma once

#include "kernel/observer.h"

#include "hooks.skel.h"
#include "watch.skel.h"

struct observer {
	struct watch_bpf *bpf;
	struct hooks_bpf *hooks; /* only for OBSERVER_FOLLOWS */
	struct VECTOR(struct watch *) watches;
};

struct watch *watch_find(const struct observer *observer, uint64_t target);

/* Puts the packet hooks on a cgroup outside the target too, if the watch follows. */
void watch_follow_origin(struct watch *watch, uint64_t cgroup_id);

/* jobs_watch.c. A look collects the writes of all targets, then weighs each target's evidence. */
void jobs_configure(struct watch *watch, const struct options *options, uint64_t asked_ns);
void writes_collect(const struct observer *observer);
void jobs_weigh(struct watch *watch);
void jobs_release(struct watch *watch);
