/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The services that `top` and `serve` watch, as they come and go. It never gates, edits or signals.
 */
#pragma once

#include "kernel/observer.h"
#include "policy/sighting.h"

struct roster;

/* It watches what is added to it by name, or else whatever it finds under `top`. */
struct roster *roster_new(struct observer *observer, const struct cgroup *top,
			  const struct options *options);
void roster_free(struct roster **freed);

/* Followed by its path, so a service that is restarted into a new cgroup stays on. */
int roster_add(struct roster *roster, const struct cgroup *target);

/* Attaches to the services that have come, and lets go of those that have gone. */
void roster_rescan(struct roster *roster);

/* Rescans and looks. The result is valid until the next call of either. */
const struct sightings *roster_look(struct roster *roster);

/* Whether a drain of that cgroup concerns it. */
bool roster_covers(const struct roster *roster, const char *cgroup_name);
