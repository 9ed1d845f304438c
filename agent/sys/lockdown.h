/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <stdbool.h>

/* Whether the kernel says that it is locked down, at either level. False if it does not say. */
bool lockdown_is_on(void);
