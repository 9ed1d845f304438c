/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whether a service is serving, draining or suspended, whichever ebbtide made it so. */
#pragma once

#include "kernel/observer.h"
#include "policy/outcome.h"

/* Replaces `standing`. A drain or a gate above or below counts too. `watch` must have had a look.
 */
int standing_read(const struct watch *watch, struct standing *standing);
