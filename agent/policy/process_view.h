/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the job rules know about one process at one sample. */
#pragma once

#include <stdint.h>

#include "abi/evidence.h"
#include "base/memory.h"

struct process_view {
	__u32 pid;
	__u32 parent;
	uint64_t start_ns;
	uint64_t cpu_ns;
	uint64_t stdio[2];
	char comm[COMM_BYTES];
	bool is_ignored;
	bool serves;
	bool has_executed;
	bool is_exiting; /* or a zombie, which its parent may never reap */
	bool has_child;
	bool awaits_child;
	bool fetches; /* the process is asking a broker for a message */
	bool fetches_in_loop; /* an event loop, and no blocked thread, awaits one of its fetches */
	bool uses_redis;
	bool is_parked; /* a pop of its is waiting, perhaps inside TLS, where no gate sees it */
	bool awaits_one_off; /* some thread's last command was a pop of a key like reply:17 */
	char pool_comm[COMM_BYTES]; /* the name of its threads that fetch, if they have their own */
	__u32 fetchers; /* threads that are known to take jobs from a queue */
	__u32 threads;
	__u32 threads_in_fetch;
	bool makes_rounds; /* it checks on many peers, again and again */
	bool is_monitor; /* it does so under the User-Agent of a known monitor */
	bool has_made_checks; /* in such rounds, or under such a User-Agent */
	bool has_just_checked;
	bool is_accounted_for; /* the process is listed by a rule already, or is exiting */

	uint64_t cpu_level_ns; /* approximate CPU time used in the last window */
	uint64_t cpu_since_ns;
};

struct process_views VECTOR(struct process_view);

void process_views_sort(struct process_views *views);

/* `views` must be sorted. Returns NULL if the process is not among them. */
struct process_view *process_view_find(const struct process_views *views, __u32 pid);
