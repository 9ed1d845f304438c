/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Who listens in a network namespace, for a holder, which has no target left to take a look at. */
#pragma once

#include "abi/endpoint.h"
#include "base/memory.h"

struct endpoints VECTOR(struct endpoint);

int diag_open(int netns_fd);

/* Replaces `found`. */
int diag_list_listeners(int diag_fd, struct endpoints *found);
