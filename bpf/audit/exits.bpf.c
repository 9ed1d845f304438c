// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sees when a service's exit begins, at a signal, and when it ends, with an empty cgroup. A restart
 * may fill the cgroup again before anybody could read its cgroup.events.
 */
#include "audit/parts.h"

#define SIGNALLED_MAX 16384
/* The bits of a task's exit code that name the signal which killed it. */
#define EXIT_SIGNAL_MASK 0x7f

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 any_stopping_until_ns;

struct signalled_process {
	struct part_id id;
	struct found_death death;
};

/* Processes of audited targets that have had a stop signal and still run, by their kernel pid. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, SIGNALLED_MAX);
	__type(key, __u32);
	__type(value, struct signalled_process);
} signalled SEC(".maps");

/* HAProxy stops gracefully at the first, and Apache httpd at the second. */
static bool signal_may_be_chore(__u32 signal)
{
	return signal == SIGUSR1 || signal == SIGWINCH;
}

static bool signal_may_stop(__u32 signal)
{
	return signal == SIGTERM || signal == SIGINT || signal == SIGQUIT || signal == SIGKILL ||
	       signal_may_be_chore(signal);
}

static bool task_locate(struct task_struct *task, struct part_id *id)
{
	return part_locate((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp), id);
}

/* False if the task is not audited. */
static __always_inline bool process_describe(struct signalled_process *process,
					     struct task_struct *task, __u32 signal)
{
	struct part_id parents;

	if (!task_locate(task, &process->id))
		return false;
	task_locate(BPF_CORE_READ(task, group_leader, real_parent), &parents);
	process->death.signal = signal;
	process->death.is_topmost = parents.part != process->id.part;
	mark_take(&process->death.signalled, part_find(process->id.part));
	return true;
}

/* An exit begins at its first signal. A SIGKILL only ever ends what an earlier one has begun. */
static bool signal_replaces(const struct found_death *next, const struct found_death *old)
{
	return next->signalled.at_ns - old->signalled.at_ns > signal_patience_ns(old->signal) ||
	       (signal_may_be_chore(old->signal) && next->signal != SIGKILL &&
		next->signal != old->signal);
}

SEC("raw_tp/signal_generate")
int note_signal(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)ctx->args[2];
	struct signalled_process process = {}, *known;
	int sender = bpf_get_current_task_btf()->tgid, pid;
	__u32 signal = ctx->args[0];
	struct audited_part *part;
	__u64 until_ns;

	if (!signal_may_stop(signal) || !process_describe(&process, task, signal))
		return 0;
	/* A master that stops one of its own workers may only be recycling it. */
	if (!process.death.is_topmost &&
	    BPF_CORE_READ(task, group_leader, real_parent, tgid) == sender)
		return 0;
	pid = BPF_CORE_READ(task, tgid);
	process.death.is_own_doing = sender == pid;
	known = bpf_map_lookup_elem(&signalled, &pid);
	part = part_get(process.id.part);
	if (!part || !BPF_CORE_READ(task, signal, live.counter) ||
	    (known && !signal_replaces(&process.death, &known->death)))
		return 0;
	if (known)
		known->death = process.death;
	else if (!bpf_map_update_elem(&signalled, &pid, &process, BPF_NOEXIST))
		__sync_fetch_and_add(&part->signalled_processes, 1);
	until_ns = process.death.signalled.at_ns + signal_patience_ns(signal);
	part->signalled_ns = process.death.signalled.at_ns;
	if (part->stopping_until_ns < until_ns)
		part->stopping_until_ns = until_ns;
	if (any_stopping_until_ns < until_ns)
		any_stopping_until_ns = until_ns;
	return 0;
}

/* Removes the process from `signalled`. False if it was not there, or its signal is too old. */
static __always_inline bool process_take(struct signalled_process *process,
					 struct task_struct *task)
{
	__u32 pid = BPF_CORE_READ(task, tgid);
	const struct signalled_process *known = bpf_map_lookup_elem(&signalled, &pid);
	struct audited_part *part;

	if (!known)
		return false;
	*process = *known;
	if (bpf_map_delete_elem(&signalled, &pid))
		return false;
	part = part_find(process->id.part);
	if (part)
		__sync_fetch_and_add(&part->signalled_processes, -1);
	/* The entry is an earlier process's if its signal came just as that one ended. */
	return process->death.signalled.at_ns >= BPF_CORE_READ(task, group_leader, start_time) &&
	       bpf_ktime_get_ns() - process->death.signalled.at_ns <=
		       signal_patience_ns(process->death.signal);
}

/* For a process that had no stop signal. False if its end is of no account, as a worker's is. */
static __always_inline bool process_describe_unasked(struct signalled_process *process,
						     struct task_struct *task)
{
	__u32 fatal_signal = BPF_CORE_READ(task, exit_code) & EXIT_SIGNAL_MASK;

	process->death.is_own_doing = true;
	return process_describe(process, task, fatal_signal) &&
	       (fatal_signal || process->death.is_topmost);
}

/* This runs before the kernel closes the sockets of the process. */
SEC("raw_tp/sched_process_exit")
int note_death(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)ctx->args[0], *leader;
	struct signalled_process process = {};
	struct audit_event *event;

	if (BPF_CORE_READ(task, signal, live.counter))
		return 0;
	if (!process_take(&process, task) && !process_describe_unasked(&process, task))
		return 0;
	event = event_begin(AUDIT_DEATH, process.death.is_topmost ? ROOM_FOR_DEATH : ROOM_FOR_LOSS,
			    &process.id, part_find(process.id.part));
	if (!event)
		return 0;
	event->death = process.death;
	/* A thread that ends hands its children to another, so the last has them all. */
	event->death.leaves_children = BPF_CORE_READ(task, children.next) != &task->children;
	leader = BPF_CORE_READ(task, group_leader);
	event->death.leaves_children |= BPF_CORE_READ(leader, children.next) != &leader->children;
	event_send(event);
	return 0;
}

SEC("raw_tp/cgroup_notify_populated")
int note_emptied(struct bpf_raw_tracepoint_args *ctx)
{
	struct cgroup *cgrp = (void *)ctx->args[0];
	bool is_populated = (int)ctx->args[2];
	struct audit_event *event;
	struct part_id id;

	if (is_populated || !part_locate((__u64)cgrp, &id) ||
	    id.part != BPF_CORE_READ(cgrp, kn, id))
		return 0;
	event = event_begin(AUDIT_EMPTIED, ROOM_FOR_EXIT, &id, part_find(id.part));
	if (!event)
		return 0;
	bpf_probe_read_kernel_str(event->cgroup_name, sizeof(event->cgroup_name),
				  BPF_CORE_READ(cgrp, kn, name));
	event_send(event);
	return 0;
}
