/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What `status` and `stop --dry-run` have in common. */
#pragma once

#include "cli/args.h"
#include "join/residents.h"
#include "tls/inventory.h"

void libraries_find(const struct cgroup *group, struct tls_inventory *libraries);

/* The offer is OFFER_STATUS if a resident agent has answered. */
struct answer status_ask(struct residents *residents, const struct cgroup *group,
			 const struct options *options);

/* For a target that has passed a stop's guards. Prints its own errors, and returns the exit code.
 */
int dry_run(const struct invocation *invocation, const struct cgroup *group);
