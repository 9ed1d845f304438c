// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The task iterator, first in a scan, reports the threads of each target and what each is doing.
 * The saved registers show calls that began before the attach, and cost nothing between samples; a
 * pair of programs on sys_enter and sys_exit would slow every syscall on the machine.
 */
#include "scan/recall.h"
#include "scan/ring.h"
#include "scan/thread.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 sample;
bool expires_owners;
__u32 agent_level;
struct finding scratch;

const volatile __u64 jiffy_ns;
const volatile __u8 syscall_classes[SYSCALLS_MAX];

/* The kernel does not record when a call began; this is when we first saw it. */
struct current_syscall {
	__u64 since_ns;
	__u64 sample;
	long nr;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct current_syscall);
} calls SEC(".maps");

static __u64 call_age_ns(struct task_struct *task, __u64 target, long nr)
{
	struct current_syscall *call =
		bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 now_ns = bpf_ktime_get_ns();

	if (!call)
		return 0;
	if (!call->since_ns || target_has_missed(target, call->sample) || call->nr != nr)
		call->since_ns = now_ns;
	call->sample = sample;
	call->nr = nr;
	return now_ns - call->since_ns;
}

static void thread_describe_call(struct task_struct *task, __u64 target,
				 struct found_thread *thread)
{
	unsigned int state = task->__state;
	enum syscall_class class;
	struct file *file = NULL;
	struct call_args args = {};
	long nr;

	if (task->flags & PF_EXITING || state & TASK_STOPPED_OR_TRACED)
		return;
	nr = task_syscall(task, &args);
	class = syscall_class(nr);
	if (class == SYSCALL_RESTARTS)
		class = restarted_class(task);
	if (class == SYSCALL_SLEEPS && state & TASK_INTERRUPTIBLE)
		thread->sleep_left_ns = task_sleep_left_ns(task);
	if (class == SYSCALL_COPIES && file_is_stored(task_file(task, args.third)))
		file = task_file(task, args.third);
	else if (class != SYSCALL_PARKED && class != SYSCALL_WORKS && class != SYSCALL_SLEEPS)
		file = task_file(task, args.first);

	thread->works = class == SYSCALL_WORKS || class == SYSCALL_WORKS_ON_FD ||
			(file && file_is_stored(file)) ||
			(state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
	thread->syscall = (__s32)nr;
	if (thread->works || thread->sleep_left_ns)
		thread->call_age_ns = call_age_ns(task, target, nr);
	if (thread->works && file)
		file_describe(file, &thread->file);
}

/* Only a drain needs to know which threads take jobs, and whether any has spoken HTTP/2. */
static void thread_describe_sent(struct task_struct *task, struct finding *found)
{
	const struct target_config *config = target_config(found->target);
	struct target_counters *counters = target_counters(found->target);
	__u64 task_kaddr = 0;

	/* This turns the pointer into a number, which is all that a global function can take. */
	bpf_probe_read_kernel(&task_kaddr, sizeof(task_kaddr), &task);
	found->thread.last_sent =
		thread_recall(task_kaddr, config && config->draining, &found->thread.last_queues);
	if (counters && config && config->draining)
		counters->bursts |= thread_recall_burst(task_kaddr);
}

static void leader_describe(struct task_struct *task, struct found_thread *thread)
{
	struct signal_struct *gone = task->signal;

	thread->cpu_ns += gone->sum_sched_runtime + gone->cutime + gone->cstime;
	thread->start_ns = task->start_time;
	thread->parent = process_for_agent(task->real_parent);
	thread->has_executed = !(task->flags & PF_FORKNOEXEC);
	thread->is_exiting = task->flags & PF_EXITING;
	thread->stdio[0] = file_id(task_file(task, 1));
	thread->stdio[1] = file_id(task_file(task, 2));
}

static long socket_owner_expire(void *map, __u64 *inode, struct socket_owner *socket_owner)
{
	if (target_has_missed(socket_owner->target, socket_owner->sample))
		bpf_map_delete_elem(map, inode);
	return 0;
}

SEC("iter/task")
int scan_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct finding *found = finding_new();
	struct task_struct *agent = bpf_get_current_task_btf();
	struct found_thread *thread = &found->thread;
	struct counts *counts;
	bool is_leader;

	agent_level = agent->thread_pid->level;
	/* The last run of the walk has no task. It expires old entries for the file iterator. */
	if (!task && expires_owners)
		bpf_for_each_map_elem(&socket_owners, socket_owner_expire, NULL, 0);
	if (!task || task->flags & PF_KTHREAD)
		return 0;
	found->target = task_target(task);
	counts = target_counts(found->target);
	if (!counts)
		return 0;

	is_leader = task->pid == task->tgid;
	if (task->tgid != agent->tgid) {
		if (!report_registered_rings(ctx->meta, task, found))
			return 0;
		found->type = FOUND_THREAD;
		thread->pid = process_for_agent(task);
		thread->tid = pid_for_agent(BPF_CORE_READ(task, thread_pid));
		thread->cpu_ns = task->se.sum_exec_runtime;
		BPF_CORE_READ_STR_INTO(&thread->comm, task, comm);
		if (is_leader)
			leader_describe(task, thread);
		thread_describe_call(task, found->target, thread);
		thread_describe_sent(task, found);
		if (!report(ctx->meta, found))
			return 0;
	}
	counts->processes += is_leader;
	return 0;
}
