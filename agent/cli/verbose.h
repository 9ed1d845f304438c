/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns on --verbose or EBBTIDE_DEBUG, and prints what a bug report needs first. */
#pragma once

#include "cli/args.h"
#include "sys/cgroup.h"

void verbose_begin(const struct invocation *invocation);

/* For a verb with one target. The lines that follow do not repeat its name. */
void verbose_name_target(const struct cgroup *group, const struct options *options);
