/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Holds BPF links that are slow to release. Whoever closes the last descriptor of a uprobe waits
 * for several RCU grace periods, and a process cannot exit until it has. So the store leaves the
 * last reference with the kernel, whose own threads release it: when the link is dropped, when the
 * store is closed, or when the agent dies. A link that cannot be stored keeps its descriptor.
 */
#pragma once

#include <linux/aio_abi.h>
#include <stdbool.h>

struct link_store {
	int mount_fd; /* a bpffs that is mounted nowhere, or negative */
	unsigned long long pins_made;
	aio_context_t polls; /* 0 if there is none */
};

/* Only one of these is in use. */
struct stored_link {
	unsigned long long pin;
	struct iocb *poll;
	int fd;
};

/* `is_multi` says that the links are of uprobe_multi, and not of perf events. */
void link_store_open(struct link_store *store, bool is_multi);
void link_store_close(struct link_store *store);

/* Takes over the descriptor. */
struct stored_link link_store_keep(struct link_store *store, int link_fd);
void link_store_drop(const struct link_store *store, const struct stored_link *link);
