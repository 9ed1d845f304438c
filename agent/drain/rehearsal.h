/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The dry run of a stop. It is a drain that never leaves DRAIN_IDLE: it follows the service as a
 * drain does, and then puts a stop's questions to the code that would carry the stop out. It makes
 * no gate, and turns on nothing that holds back, edits or closes.
 */
#pragma once

#include "drain/drain.h"
#include "policy/forecast.h"

struct rehearsal;

struct rehearsal_setup {
	struct event_base *loop; /* the rehearsal breaks it once it has seen enough */
	struct observer *observer;
	const struct cgroup *group;
	struct drain_terms terms;
	pid_t standin; /* 0, or a process that waits for us inside the target */
};

int rehearsal_start(struct rehearsal **started, const struct rehearsal_setup *setup);
void rehearsal_free(struct rehearsal **freed);

/* Call it once the loop has ended, for whatever reason. The rehearsal owns the forecast. */
int rehearsal_conclude(struct rehearsal *rehearsal, struct forecast **forecast);

const struct target *rehearsal_target(const struct rehearsal *rehearsal);
