/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the scan's iterators share. They run in the agent's read(), one at a time. */
#pragma once

#include "lib/cgroup_target.h"
#include "lib/pid.h"
#include "maps.h"
#include "scan/recall.h"

/* The number of the sample under way, from 1. */
extern __u64 sample;
/* The depth of the agent's PID namespace. */
extern __u32 agent_level;

/* The finding that the current run builds. On the stack it would take up most of the room. */
extern struct finding scratch;

static __always_inline struct finding *finding_new(void)
{
	scratch = (struct finding){};
	return &scratch;
}

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TARGETS_MAX);
	__type(key, __u64);
	__type(value, struct sample_numbers);
} sample_numbers SEC(".maps") __weak;

/* True for a target that this sample does not cover. Its state must stay as it is. */
static __always_inline bool target_is_left_out(__u64 target)
{
	const struct sample_numbers *numbers = bpf_map_lookup_elem(&sample_numbers, &target);

	return numbers && numbers->latest != sample;
}

/* Whether something that sample `seen` found was missing from a later sample of its target. */
static __always_inline bool target_has_missed(__u64 target, __u64 seen)
{
	const struct sample_numbers *numbers = bpf_map_lookup_elem(&sample_numbers, &target);

	return seen < (numbers ? numbers->previous : sample - 1);
}

/* A socket in the file table of one of a target's processes. */
struct socket_owner {
	__u64 target;
	__u64 sample;
	__u64 since_ns; /* for a Unix or UDP socket, when we first saw it busy */
	__u64 active_ns; /* when we last saw bytes on it, or saw its backlog shrink */
	struct holder_ref holder;
	struct found_fd through;
	struct recollection last;
	__u32 fewest_queued; /* for a UDP socket, the shortest that its backlog has been */
	bool ignored;
};

/* Keyed by inode. Socket storage will not do: Linux 7.3 distrusts a sock reached from a file. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, SOCKETS_MAX);
	__type(key, __u64);
	__type(value, struct socket_owner);
} socket_owners SEC(".maps") __weak;

static __always_inline struct socket_owner *socket_owner_get(__u64 inode)
{
	static const struct socket_owner no_owner;
	struct socket_owner *held = bpf_map_lookup_elem(&socket_owners, &inode);

	if (held)
		return held;
	bpf_map_update_elem(&socket_owners, &inode, &no_owner, BPF_NOEXIST);
	return bpf_map_lookup_elem(&socket_owners, &inode);
}

static __always_inline __u64 sock_birth_target(struct sock *sk)
{
	return cgroup_target(BPF_CORE_READ(sk, sk_cgrp_data.cgroup));
}

/* True for a listener or an accepted socket, which keeps a copy of its listener's backlog limit. */
static __always_inline bool sock_serves(struct sock *sk)
{
	return BPF_CORE_READ(sk, __sk_common.skc_state) == BPF_TCP_LISTEN ||
	       BPF_CORE_READ(sk, sk_max_ack_backlog);
}

/* The number that the agent's own PID namespace has for `pid`, or 0. */
static __always_inline __u32 pid_for_agent(struct pid *pid)
{
	return pid_at_level(pid, agent_level);
}

static __always_inline __u32 process_for_agent(struct task_struct *task)
{
	return pid_for_agent(BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline struct counts *target_counts(__u64 target)
{
	struct target_counters *counters = target_counters(target);

	if (!counters || target_is_left_out(target))
		return NULL;
	if (counters->sample != sample) {
		counters->sample = sample;
		counters->counts = (struct counts){};
	}
	return &counters->counts;
}

/*
 * False if the output buffer is full. The kernel then drops this run's output and runs the program
 * on the same object again, so count nothing until this has succeeded.
 */
static __always_inline bool report(struct bpf_iter_meta *meta, struct finding *found)
{
	return !bpf_seq_write(meta->seq, found, sizeof(*found));
}

static __always_inline bool report_work(struct bpf_iter_meta *meta, struct counts *counts,
					struct finding *found)
{
	__u64 kind = found->work.kind;

	/* Without this, clang tests one copy and indexes with another, which Linux 6.12 rejects. */
	barrier_var(kind);
	found->type = FOUND_WORK;
	found->work.count = found->work.count ?: 1;
	if (kind >= WORK_KINDS || !report(meta, found))
		return false;
	counts->work[kind] += found->work.count;
	return true;
}

/* Reports only during a drain, and only the first few: every connection may be in doubt. */
static __always_inline bool report_doubt(struct bpf_iter_meta *meta, struct counts *counts,
					 struct finding *found)
{
	const struct target_config *config = target_config(found->target);

	if (!config || !config->draining || counts->doubts >= BLOCKERS_MAX)
		return true;
	found->type = FOUND_DOUBT;
	found->work.kind = WORK_UNVERIFIED;
	found->work.count = 1;
	if (!report(meta, found))
		return false;
	counts->doubts++;
	return true;
}
