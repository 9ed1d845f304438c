/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What --verbose changes about the lines of the debug log. */
#pragma once

#include <stdint.h>

/* Each line begins with the time since `start_ns`. */
void log_set_start(uint64_t start_ns);

/* A line that begins with "subject: " is printed without that. */
void log_set_subject(const char *subject);
