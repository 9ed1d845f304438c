/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whether a service is serving, draining or suspended, whichever ebbtide made it so. */
#pragma once

#include "base/duration.h"
#include "observe/target.h"
#include "policy/outcome.h"

/* CPU use and file writes show only as a difference between two samples, which are this far apart.
 */
#define STATUS_WINDOW_NS (200 * MS_NS)

/*
 * Replaces `status`. A drain or a gate on a cgroup above or below the target counts too. `target`
 * must have been sampled.
 */
int status_read(const struct target *target, struct service_status *status);
