// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/guard.h"

#include <fnmatch.h>
#include <string.h>

#include "base/auto.h"

const char *guard_broad_kind(const char *cgroup_name)
{
	/*
	 * The first match decides. As `*` matches slashes too, the parent and the name are matched
	 * apart.
	 */
	static const struct {
		const char *parent;
		const char *name;
		const char *kind;
	} patterns[] = {
		{ "*", "*kubepods*-pod*.slice", NULL },
		{ "*", "*kubepods", "all of this node's pods" },
		{ "*", "*kubepods.slice", "all of this node's pods" },
		{ "*kubepods", "burstable", "a whole class of pods" },
		{ "*kubepods", "besteffort", "a whole class of pods" },
		{ "*", "*.slice", "a slice" },
		{ "*", "session-*.scope", "a login session" },
		{ "*", "user@*.service", "all of a user's services" },
		{ "", "init.scope", "the service manager" },
		{ "", "docker", "all of Docker's containers" },
	};
	const char *slash = strrchr(cgroup_name, '/');
	const char *name = slash ? slash + 1 : cgroup_name;
	char *parent = strndupa(cgroup_name, slash ? (size_t)(slash - cgroup_name) : 0);

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i].parent, parent, 0) && !fnmatch(patterns[i].name, name, 0))
			return patterns[i].kind;
	return NULL;
}
