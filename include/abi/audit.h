/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the audit's programs tell the agent. A "part" is a cgroup whose emptying is an exit: the
 * target itself or, in a pod, one of its containers.
 */
#pragma once

#ifndef __bpf__
#include <signal.h>
#endif

#include "abi/target.h"

#define PARTS_MAX 16384

/* The packet program reaches the audit through the slot after the last parser's. */
#define AUDIT_PROGRAM PROTOCOLS

/* A process that lives this long after a signal was not stopped by it. */
static inline __u64 signal_patience_ns(__u32 signal)
{
	const __u64 minute_ns = 60000000000ULL;

	/* The other signals stop some servers, and only make others reopen a log. */
	return (signal == SIGTERM || signal == SIGINT ? 60 : 5) * minute_ns;
}

/* A part's losses since the audit began. What happened between two moments is their difference. */
struct loss_mark {
	__u64 at_ns;
	__u32 losses[LOSS_KINDS];
};

/* A value of the `parts` map, whose key is the cgroup's id. */
struct audited_part {
	__u32 losses[LOSS_KINDS];
	__u64 signalled_ns; /* when one of `signalled_processes` last got its signal */
	__u64 stopping_until_ns;
	__u64 closed_idle_ns; /* when it last closed a connection that its client may still use */
	__s32 signalled_processes; /* those that have had a stop signal, and still run */
	__u32 unused;
};

/* A process that has ended after a signal, or a topmost one that has ended in any way. */
struct found_death {
	struct loss_mark signalled;
	__u32 signal; /* 0 if it had none; the mark is then that of its death */
	bool is_topmost; /* its parent is outside the part */
	bool leaves_children;
	bool is_own_doing; /* no other process was seen to send the signal */
	__u8 unused;
};

enum audit_event_type {
	AUDIT_LOSS,
	AUDIT_RETRACTION, /* takes back the loss on the connection with the ports of `loss` */
	AUDIT_DEATH,
	AUDIT_EMPTIED,
};

/* An entry of the `audit_events` ring. */
struct audit_event {
	__u64 target;
	__u64 part;
	__u32 type; /* enum audit_event_type */
	__u32 pid; /* the process that closed the connection, or died */
	struct loss_mark before; /* the counts do not include this event */
	union {
		struct found_loss loss;
		struct found_death death;
		char cgroup_name[192]; /* the last component of the emptied cgroup's path */
	};
};
