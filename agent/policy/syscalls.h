/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The syscalls that count as work. Any other counts only during an uninterruptible sleep. */
#pragma once

#include <stdbool.h>

#include "abi/target.h"

struct syscall_info {
	const char *name; /* NULL for a syscall that is not listed */
	enum syscall_class class;
};

extern const struct syscall_info syscall_table[SYSCALLS_MAX];

/* Whether it is the call in which an event loop sleeps. */
bool syscall_waits_for_events(long nr);
