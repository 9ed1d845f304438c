/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The lines of a report that say what its reader should do now. */
#pragma once

#include <stdio.h>

#include "policy/outcome.h"

/* Writes nothing for a drain that has lost nothing, and has left nothing in doubt. */
void next_steps_write(FILE *page, const struct drain_report *report, bool has_doubts);
