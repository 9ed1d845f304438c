/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "abi/watch.h"

/* Opens the network namespace that a look has found. -ESRCH if its trail has gone cold. */
int netns_open(const struct found_netns *found);

/* A TCP iterator shows the namespace that it was created in. Returns its descriptor. */
int netns_create_iterator(int netns_fd, int link_fd);
