/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells what was last said on a connection that has been silent since before the attach. TCP copies
 * all that a thread sends through one page of that thread's own, task_frag, and the last bytes stay
 * there until it sends again. They never leave the kernel.
 */
#pragma once

#include "abi/evidence.h"

/* Whose connection the bytes were for. */
enum recall_scope {
	RECALL_OF_ANY, /* any of the process's */
	RECALL_OF_LOOP, /* any of the process's, and it has sent nothing later */
	RECALL_OF_THIS,
};

struct recollection {
	__u32 segments; /* how many, in both directions, the socket had carried by then */
	__u32 waiter; /* the kernel's id of the thread that was waiting on it */
	__u8 recall; /* enum recall */
	__u8 protocol;
	__u8 scope; /* enum recall_scope */
};

/* Brings the socket's recollection, in its socket_owner, up to date. The process `tgid` holds it.
 */
int sock_recall(__u64 sock_kaddr, __u32 tgid);

/*
 * Returns an enum sent, for any thread. Its page can be found only with the help of some socket, so
 * this knows nothing until a sample has given one to recall_prepare(). For a fetch, it sets
 * `queues`.
 */
int thread_recall(__u64 task_kaddr, __u32 is_wanted, __u32 *queues);
/* Likewise, but returns a set of enum burst. */
int thread_recall_burst(__u64 task_kaddr);
int recall_prepare(__u64 sock_kaddr);
