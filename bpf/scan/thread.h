/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a thread is doing, from its saved registers and its stack. */
#pragma once

#include <linux/magic.h>

#include "scan/scan.h"

/* From the top of the stack to the frame of hrtimer_nanosleep(), with room to spare. */
#define SLEEPER_SEARCH_WORDS 96

#define CLOCKS_MAX 16
#define TIMER_SLACK_MAX_NS 10000000000ULL

/* By syscall number. The agent fills it, since its libc knows this architecture's numbers. */
extern const volatile __u8 syscall_classes[SYSCALLS_MAX];

struct call_args {
	__u32 first;
	__u32 third;
};

/* Returns -1 in user code, in a fault, and in a 32-bit call, whose numbers differ. */
static __always_inline long task_syscall(struct task_struct *task, struct call_args *args)
{
	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);

	/* An io_uring worker's registers are a copy of its creator's. */
	if (task->flags & PF_IO_WORKER)
		return -1;
#if defined(__TARGET_ARCH_x86)
	const __u32 ts_compat = 0x0002;

	*args = (struct call_args){ regs->di, regs->dx };
	return task->thread_info.status & ts_compat ? -1 : (long)regs->orig_ax;
#elif defined(__TARGET_ARCH_arm64)
	const unsigned long tif_32bit = 1UL << 22;

	*args = (struct call_args){ regs->orig_x0, regs->regs[2] };
	return task->thread_info.flags & tif_32bit ? -1 : regs->syscallno;
#endif
}

static __always_inline __u64 *task_stack_top(struct task_struct *task)
{
#if defined(__TARGET_ARCH_x86)
	return (__u64 *)task->thread.sp;
#elif defined(__TARGET_ARCH_arm64)
	return (__u64 *)task->thread.cpu_context.sp;
#endif
}

/* Not inlined: the verifier of Linux 6.1 loses the bound if the number is spilled. */
static __noinline enum syscall_class syscall_class(unsigned long nr)
{
	return nr < SYSCALLS_MAX ? syscall_classes[nr] : SYSCALL_PARKED;
}

/* Where a sleep keeps its clock's id for a restart, a poll or a futex wait keeps an address. */
static __always_inline enum syscall_class restarted_class(struct task_struct *task)
{
	__u32 clock = BPF_CORE_READ(task, restart_block.nanosleep.clockid);

	return clock < CLOCKS_MAX ? SYSCALL_SLEEPS : SYSCALL_PARKED;
}

static __always_inline struct file *task_file(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static __always_inline bool file_is_stored(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	unsigned int type = BPF_CORE_READ(inode, i_mode) & S_IFMT;

	/* These look like regular files, but reading kmsg, trace_pipe or an eventfd just waits. */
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

static __always_inline __u64 file_id(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	return BPF_CORE_READ(inode, i_ino) ^ (__u64)BPF_CORE_READ(inode, i_sb, s_dev) << 32;
}

static __always_inline void file_describe(struct file *file, struct found_file *found)
{
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);

	found->id = file_id(file);
	bpf_probe_read_kernel_str(found->name, sizeof(found->name),
				  BPF_CORE_READ(dentry, d_name.name));
	bpf_probe_read_kernel_str(found->directories[0], sizeof(found->directories[0]),
				  BPF_CORE_READ(dentry, d_parent, d_name.name));
	bpf_probe_read_kernel_str(found->directories[1], sizeof(found->directories[1]),
				  BPF_CORE_READ(dentry, d_parent, d_parent, d_name.name));
}

static __always_inline bool is_timer_base(struct hrtimer_clock_base *base)
{
	void *first = (void *)BPF_CORE_READ(base, cpu_base) +
		      bpf_core_field_offset(struct hrtimer_cpu_base, clock_base);

	return base == first + (__u64)BPF_CORE_READ(base, index) *
				       bpf_core_type_size(struct hrtimer_clock_base);
}

struct sleeper_search {
	__u64 *top;
	__u64 task;
	__u64 wakes_ns;
};

static long sleeper_try(__u64 index, struct sleeper_search *search)
{
	struct hrtimer_sleeper *sleeper =
		(void *)(search->top + index) - bpf_core_field_offset(struct hrtimer_sleeper, task);
	struct hrtimer_clock_base *base;
	__u64 expires_ns;

	if ((__u64)BPF_CORE_READ(sleeper, task) != search->task)
		return 0;
	/* The task's address may also be a saved register, so check that the rest is a timer. */
	base = BPF_CORE_READ(sleeper, timer.base);

	expires_ns = BPF_CORE_READ(sleeper, timer._softexpires);
	if (!is_timer_base(base) || (__s64)expires_ns <= 0 ||
	    BPF_CORE_READ(sleeper, timer.node.expires) - expires_ns > TIMER_SLACK_MAX_NS)
		return 0;
	search->wakes_ns = expires_ns - BPF_CORE_READ(base, offset);
	return 1;
}

/*
 * Returns how long the task has left to sleep, or 0. Only the timer on its stack can tell: the
 * call's argument is in user memory, and may be relative to a start time that nobody recorded.
 */
static __always_inline __u64 task_sleep_left_ns(struct task_struct *task)
{
	struct sleeper_search search = { task_stack_top(task), (__u64)task, 0 };
	__u64 now_ns = bpf_ktime_get_ns();

	bpf_loop(SLEEPER_SEARCH_WORDS, sleeper_try, &search, 0);
	return search.wakes_ns > now_ns ? search.wakes_ns - now_ns : 0;
}
