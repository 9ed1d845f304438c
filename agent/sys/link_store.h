/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Holds BPF links that are slow to release. Whoever closes the last descriptor of a uprobe waits
 * for several RCU grace periods, and a process cannot exit until it has. So the links are pinned in
 * a bpffs that is mounted nowhere, and the kernel releases them in its own time: when they are
 * dropped, when the store is closed, or when the agent dies.
 */
#pragma once

struct link_store {
	int mount_fd; /* negative if no bpffs can be made; then each link keeps its descriptor */
	unsigned long long pins_made;
};

struct stored_link {
	unsigned long long pin; /* 0 if it is held by `fd` */
	int fd;
};

void link_store_open(struct link_store *store);
void link_store_close(struct link_store *store);

/* Takes over the descriptor. */
struct stored_link link_store_keep(struct link_store *store, int link_fd);
void link_store_drop(const struct link_store *store, const struct stored_link *link);
