/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the probes of one target in step with its processes. One thread at a time may use it. */
#pragma once

#include "observe/probes.h"
#include "policy/tls_status.h"

struct probe_set {
	enum tls_mode mode;
	uint64_t since_ns;
	/* Each target has its own, since it holds files open, and so a container's mounts. */
	struct tls_survey survey;
	struct VECTOR(struct probes) processes; /* sorted by pid */
};

/* Drops the probes that are no longer wanted, and surveys what is new. It loads nothing. */
void probe_set_update(struct probe_set *set, struct probe_kit *kit,
		      const struct tls_demand *demand);

/* Attaches to the process in most need. Returns false if there is none left. */
bool probe_set_advance(struct probe_set *set, struct probe_kit *kit);

/* Whether the process is waiting for probes, whether or not there is room for them. */
bool probe_set_wants(const struct probe_set *set, const struct probes *probes);
bool probe_set_has_room(const struct probe_kit *kit, const struct probes *probes);

void probe_set_free(struct probe_set *set, struct probe_kit *kit);

/* probe_status.c */
struct tls_status probe_set_status(const struct probe_set *set, const struct probe_kit *kit);
