/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <stdbool.h>

#include "sys/link_store.h"

/* Probes a function of this process, calls it, and checks that the probe could read our memory. */
int uprobe_try(struct link_store *store, bool is_multi);
