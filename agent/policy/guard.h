/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

/* What a cgroup is, if it is the kind that a slip of the hand would hit; otherwise NULL. */
const char *guard_broad_kind(const char *cgroup_name);
