// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Census, first pass: the processes of each target, and its threads that are in a working call.
 * The saved registers show calls that began before we came, and cost nothing between looks; a pair
 * of programs on sys_enter and sys_exit would slow every syscall on the machine.
 */
#include <linux/magic.h>

#include "census.h"

#define HOLDINGS_SWEEP_LOOKS 8

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 look;
struct finding scratch;

/* By syscall number. The agent fills it, since its libc knows this architecture's numbers. */
const volatile __u8 syscall_classes[SYSCALLS_MAX];

/* The kernel does not record when a call began; this is when we first saw it. */
struct call {
	__u64 since_ns;
	__u64 look;
	long nr;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct call);
} calls SEC(".maps");

/* -1 in user code, in a fault, and in a 32-bit call, whose numbers differ. */
static long task_syscall(struct task_struct *task, __u32 *first_arg)
{
	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	/* An io_uring worker's registers are a copy of its creator's. */
	if (task->flags & PF_IO_WORKER)
		return -1;
#if defined(__TARGET_ARCH_x86)
	const __u32 ts_compat = 0x0002;

	*first_arg = regs->di;
	return task->thread_info.status & ts_compat ? -1 : (long)regs->orig_ax;
#elif defined(__TARGET_ARCH_arm64)
	const unsigned long tif_32bit = 1UL << 22;

	*first_arg = regs->orig_x0;
	return task->thread_info.flags & tif_32bit ? -1 : regs->syscallno;
#endif
}

/* Not inlined: the verifier of Linux 6.1 loses the bound if the number is spilled. */
static __noinline enum syscall_class syscall_class(unsigned long nr)
{
	return nr < SYSCALLS_MAX ? syscall_classes[nr] : SYSCALL_PARKED;
}

static struct file *task_file(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static bool file_is_stored(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	unsigned int type = BPF_CORE_READ(inode, i_mode) & S_IFMT;

	/* These pass for regular files, yet a read of kmsg, trace_pipe or an eventfd just waits. */
	switch (BPF_CORE_READ(inode, i_sb, s_magic)) {
	case PROC_SUPER_MAGIC:
	case TRACEFS_MAGIC:
	case DEBUGFS_MAGIC:
	case ANON_INODE_FS_MAGIC:
		return false;
	default:
		return type == S_IFREG || type == S_IFBLK;
	}
}

static __u64 call_age_ns(struct task_struct *task, long nr)
{
	struct call *call =
		bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 now_ns = bpf_ktime_get_ns();

	if (!call)
		return 0;
	if (!call->since_ns || call->look + 1 < look || call->nr != nr)
		call->since_ns = now_ns;
	call->look = look;
	call->nr = nr;
	return now_ns - call->since_ns;
}

static bool thread_works(struct task_struct *task, struct found_work *work)
{
	unsigned int state = task->__state;
	enum syscall_class class;
	struct file *file = NULL;
	__u32 fd = 0;
	long nr;

	if (task->flags & PF_EXITING || state & TASK_STOPPED_OR_TRACED)
		return false;

	nr = task_syscall(task, &fd);
	class = syscall_class(nr);
	if (class == SYSCALL_WORKS_ON_FD || class == SYSCALL_MOVES_BYTES)
		file = task_file(task, fd);
	if (class == SYSCALL_MOVES_BYTES && !file_is_stored(file))
		class = SYSCALL_PARKED;
	if (class == SYSCALL_PARKED &&
	    (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) != TASK_UNINTERRUPTIBLE)
		return false;

	work->kind = WORK_SYSCALL;
	work->syscall = (__s32)nr;
	work->age_ns = call_age_ns(task, nr);
	work->pid = pid_for_agent(BPF_CORE_READ(task, thread_pid));
	BPF_CORE_READ_STR_INTO(&work->comm, task, comm);
	if (file)
		bpf_probe_read_kernel_str(work->name, sizeof(work->name),
					  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	return true;
}

static long holding_expire(void *map, __u64 *inode, struct holding *holding)
{
	if (holding->look + 1 < look)
		bpf_map_delete_elem(map, inode);
	return 0;
}

SEC("iter/task")
int census_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct finding *found = finding_new();
	struct counts *counts;
	bool is_leader;

	/* The run that ends the walk clears up for the next pass. */
	if (!task && look % HOLDINGS_SWEEP_LOOKS == 0)
		bpf_for_each_map_elem(&holdings, holding_expire, NULL, 0);
	if (!task || task->flags & PF_KTHREAD)
		return 0;
	found->target = task_target(task);
	counts = target_counts(found->target);
	if (!counts)
		return 0;

	is_leader = task->pid == task->tgid;
	if (task->tgid != (int)(bpf_get_current_pid_tgid() >> 32)) {
		if (is_leader) {
			found->type = FOUND_PROCESS;
			found->process.pid = pid_for_agent(BPF_CORE_READ(task, thread_pid));
			if (!report(ctx->meta, found))
				return 0;
		}
		if (thread_works(task, &found->work) && !report_work(ctx->meta, counts, found))
			return 0;
	}
	counts->processes += is_leader;
	return 0;
}
