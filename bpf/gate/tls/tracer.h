/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Where BPF may not write to a process, the probe leaves its edit in a map and signals its own
 * thread. The thread stops for agent/observe/tracer.c before it has encrypted anything. If the
 * tracer has gone, the thread ignores the signal and sends the record as it was.
 */
#pragma once

#include "abi/tls_patch.h"
#include "gate/tls/announce.h"
#include "lib/cgroup_target.h"
#include "lib/pid.h"
#include "source/tls/session.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TLS_PATCHES_MAX);
	__type(key, __u32);
	__type(value, struct tls_patch);
} tls_patches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, TLS_PATCHES_MAX);
	__type(value, struct tls_writer);
} tls_writers SEC(".maps");

__u32 tracer_tgid;
__u32 tracer_level; /* the depth of its PID namespace */

static __always_inline __u32 tid_for_tracer(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return pid_at_level(BPF_CORE_READ(task, thread_pid), tracer_level);
}

/* The handlers SIG_DFL and SIG_IGN are 0 and 1. */
#define CATCHES(task, signal) \
	((__u64)BPF_CORE_READ(task, sighand, action[(signal)-1].sa.sa_handler) > 1)

/*
 * Returns a signal that has no effect on the process, or 0. A handler might take ours for an order
 * to stop. Go's is known not to, since its runtime sends itself SIGURG all the time.
 */
static __always_inline __u32 harmless_signal(struct task_struct *task, bool is_go)
{
	if (is_go || !CATCHES(task, TLS_PATCH_SIGNAL))
		return TLS_PATCH_SIGNAL;
	return CATCHES(task, TLS_PATCH_SPARE_SIGNAL) ? 0 : TLS_PATCH_SPARE_SIGNAL;
}

/*
 * Returns the signal for which the thread would stop. If there is none, this returns 0 and asks the
 * tracer to see to that before the next write. The probe outlasts a drain where the target is
 * watched, and must then have nothing traced.
 */
static __always_inline __u32 stopping_signal(bool is_go)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 signal = harmless_signal(task, is_go);
	const struct target_config *config;
	struct tls_writer writer;

	if (!signal)
		return 0;
	writer = (struct tls_writer){ tid_for_tracer(), task->blocked.sig[0] >> (signal - 1) & 1 };
	if (task->ptrace && BPF_CORE_READ(task, parent, tgid) == (int)tracer_tgid &&
	    !writer.blocks_signal)
		return signal;
	config = target_config(task_target(task));
	if (tracer_tgid && config && config->announces_in_tls)
		bpf_map_push_elem(&tls_writers, &writer, 0);
	return 0;
}

/* Returns an enum unannounced. */
__noinline int patch_fill(struct tls_patch *patch, const struct record *record,
			  const struct sealing *sealing)
{
	__u64 at, bytes;

	if (!patch || !record || !sealing)
		return UNANNOUNCED_FAULT;
	/* Making the copy would take a whole record's plaintext through the tracer. */
	if (sealing->input != sealing->output)
		return UNANNOUNCED_NO_COPY;
	if (record->edit_bytes > TLS_PATCH_BYTES_MAX)
		return UNANNOUNCED_NO_ROOM;
	at = record_index(record->edit_at);
	bytes = copy_size(record->edit_bytes, TLS_PATCH_BYTES_MAX);
	patch->address = record->address + at;
	patch->bytes = bytes;
	bpf_probe_read_kernel(patch->original, bytes, record->original + at);
	bpf_probe_read_kernel(patch->edited, bytes, record->copy + at);
	return UNANNOUNCED_NOT;
}

static __always_inline void patch_send(const struct tls_patch *patch, __u32 signal)
{
	__u32 tid = tid_for_tracer();

	if (!bpf_map_update_elem(&tls_patches, &tid, patch, BPF_ANY) &&
	    bpf_send_signal_thread(signal))
		bpf_map_delete_elem(&tls_patches, &tid);
}

/* The tracer runs these two itself. They are attached to nothing. */

SEC("raw_tp")
int tracer_begins(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();

	(void)ctx;
	tracer_level = task->thread_pid->level;
	tracer_tgid = task->tgid;
	return 0;
}

/* The arguments are a thread, which is still stopped, and the enum unannounced of its patch. */
SEC("raw_tp")
int tracer_reports(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 tid = ctx->args[0];
	const struct tls_patch *patch = bpf_map_lookup_elem(&tls_patches, &tid);
	struct tls_session *session = patch ? tls_session_find((void *)patch->session) : NULL;

	if (session)
		announce_finish(&session->parser, ctx->args[1]);
	bpf_map_delete_elem(&tls_patches, &tid);
	return 0;
}
