// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Notes file writes that begin and end between two samples. The tracepoint fires when a write
 * changes a file's times or dirties a page, not for each call, and never for a socket or a pipe.
 */
#include "scan/thread.h"

#define WRITES_MAX 512

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WRITES_MAX);
	__type(key, struct write_key);
	__type(value, struct found_write);
} writes SEC(".maps");

/* A service that is only watched must not fill that map. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TARGETS_MAX);
	__type(key, __u64);
	__type(value, bool);
} traced_targets SEC(".maps");

SEC("raw_tp/writeback_mark_inode_dirty")
int note_write(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct found_write write = { .target = task_target(task) };
	enum syscall_class class;
	struct write_key key;
	struct file *file;
	struct call_args args = {};

	(void)ctx;
	if (!bpf_map_lookup_elem(&traced_targets, &write.target))
		return 0;
	/* Ignore faults on mapped files, chmod and access times: idle runtimes cause those. */
	class = syscall_class(task_syscall(task, &args));
	if (class != SYSCALL_WRITES_BYTES && class != SYSCALL_WORKS_ON_FD &&
	    class != SYSCALL_COPIES)
		return 0;
	file = task_file(task, class == SYSCALL_COPIES ? args.third : args.first);
	key = (struct write_key){ file_id(file), task->tgid };
	if (!file_is_stored(file) || bpf_map_lookup_elem(&writes, &key))
		return 0;

	write.pid = process_for_agent(task);
	write.tid = pid_for_agent(BPF_CORE_READ(task, thread_pid));
	BPF_CORE_READ_STR_INTO(&write.comm, task, comm);
	BPF_CORE_READ_STR_INTO(&write.process_comm, task, group_leader, comm);
	write.size_bytes = BPF_CORE_READ(file, f_inode, i_size);
	if (class == SYSCALL_WRITES_BYTES && write.size_bytes < args.third)
		write.size_bytes = args.third;
	file_describe(file, &write.file);
	bpf_map_update_elem(&writes, &key, &write, BPF_NOEXIST);
	return 0;
}
