/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a probed thread is doing in its TLS library. The plaintext is read from its memory. */
#pragma once

#include "kernel_types.h"
#include "source/tls/key.h"

/* A read or a write that has begun. A callback inside a read may write, so a thread has both. */
struct tls_call {
	struct tls_key key;
	__u64 buffer;
	__u64 bytes;
	__u64 offset; /* for a write, how much plaintext the library had taken before this buffer */
	__u64 done; /* where an _ex function will store its count; 0 for the others */
	__u64 stack; /* the stack pointer after the return; 0 if no call is under way */
	__u64 goroutine; /* for Go, whose calls have no `stack`: they may go on in another thread */
};

/* The thread's latest receive on an encrypted socket, until a read has made use of it. */
struct tls_receive {
	__u64 cookie;
	struct sock *sk;
	__u64 goroutine;
	bool is_in_read;
};

struct tls_thread {
	struct tls_call read;
	struct tls_call write;
	struct tls_receive received;
	__u32 generation; /* the greatest that a probe's cookie has had */
	bool awaits_send; /* no packet has followed `write` yet */
	bool has_skipped_send; /* nor did one follow the write before, which had no socket either */

	/* A tail call takes no arguments, so a parser program finds its work here. */
	bool parses_read;
	__u64 plaintext;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct tls_thread);
} tls_threads SEC(".maps") __weak;

static __always_inline struct tls_thread *tls_thread_find(void)
{
	return bpf_task_storage_get(&tls_threads, bpf_get_current_task_btf(), NULL, 0);
}

static __always_inline struct tls_thread *tls_thread_create(void)
{
	return bpf_task_storage_get(&tls_threads, bpf_get_current_task_btf(), NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* The verifier knows a probe's context by the name of its type. */
#if defined(__TARGET_ARCH_x86)
typedef struct pt_regs source_t;
#elif defined(__TARGET_ARCH_arm64)
typedef struct user_pt_regs {
	__u64 regs[31];
	__u64 sp;
	__u64 pc;
} source_t;
#endif

/* The offset is negative for the tail of a short chunk. */
static __always_inline long source_copy(source_t *source, __u32 offset, void *to, __u32 bytes)
{
	const struct tls_thread *thread = tls_thread_find();

	/* clang does not pass an argument that goes unused, and the verifier insists on each. */
	barrier_var(source);
	return bpf_probe_read_user(to, bytes,
				   thread ? (void *)(thread->plaintext + (__s32)offset) : NULL);
}
