// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The probes in a TLS library: the source that hands the tracker the plaintext. They only read. */
#define SOURCE_PLAINTEXT

#include "conn/dispatch.h"
#include "source/tls/plaintext.h"
#include "source/tls/registers.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* Indexed by enum protocol, like the packet program's parser_programs. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, PROTOCOLS);
	__type(key, __u32);
	__type(value, __u32);
} plaintext_parsers SEC(".maps");

__noinline int source_run_parser(source_t *source, __u32 protocol)
{
	bpf_tail_call(source, &plaintext_parsers, protocol);
	return 0;
}

static __always_inline struct tls_key key_of(__u64 object)
{
	return (struct tls_key){ object, bpf_get_current_pid_tgid() >> 32 };
}

static __always_inline void call_begin(struct tls_call *call, const source_t *regs, bool is_ex)
{
	struct registers found = registers_of(regs);

	call->buffer = found.c[1];
	call->bytes = is_ex ? found.c[2] : (int)found.c[2] > 0 ? (__u32)found.c[2] : 0;
	call->done = is_ex ? found.c[3] : 0;
	call->stack = found.stack + RETURN_POPS_BYTES;
	call->goroutine = 0;
}

/* Returns how many bytes the call has moved. */
static __always_inline __u64 call_end(struct tls_call *call, const source_t *regs)
{
	int result = (int)registers_of(regs).result;
	__u64 bytes = result > 0 ? result : 0;

	if (bytes && call->done)
		bpf_probe_read_user(&bytes, sizeof(bytes), (void *)call->done);
	call->stack = 0;
	return bytes;
}

static __always_inline void read_end(source_t *regs, struct tls_thread *thread, __u64 bytes)
{
	if (bytes)
		plaintext_read(regs, thread, bytes);
	thread->received = (struct tls_receive){};
}

static __always_inline void on_write(source_t *regs, struct tls_thread *thread, __u64 object)
{
	struct tls_key key = key_of(object);

	if (write_prepare(thread, &key))
		plaintext_write(regs, thread);
}

/* The stack tells which call has returned. One that began before the probes matches neither. */
static __always_inline void on_return(source_t *regs, struct tls_thread *thread)
{
	__u64 stack = registers_of(regs).stack;

	if (stack == thread->read.stack)
		read_end(regs, thread, call_end(&thread->read, regs));
	else if (stack == thread->write.stack)
		plaintext_write_end(thread, call_end(&thread->write, regs));
}

/* The arguments are still where Read has spilled them, even if it began before the probes. */
static __always_inline void on_go_read_end(source_t *regs, struct tls_thread *thread)
{
	struct registers found = registers_of(regs);
	struct {
		__u64 conn;
		__u64 buffer;
		__u64 bytes;
	} spilled;

	if (bpf_probe_read_user(&spilled, sizeof(spilled), (void *)found.stack + sizeof(__u64)))
		return;
	thread->read.key = key_of(spilled.conn);
	thread->read.buffer = spilled.buffer;
	thread->read.bytes = spilled.bytes;
	thread->received.is_in_read = true;
	if (thread->received.goroutine != found.goroutine)
		thread->received = (struct tls_receive){};
	read_end(regs, thread, (__s64)found.result > 0 ? found.result : 0);
}

static __always_inline void on_go_write(source_t *regs, struct tls_thread *thread)
{
	struct registers found = registers_of(regs);

	thread->write.buffer = found.go[1];
	thread->write.bytes = found.go[2];
	thread->write.goroutine = found.goroutine;
	thread->write.stack = 0;
	on_write(regs, thread, found.go[0]);
}

/* One program serves every probe, so that the tracker is verified only once. */
SEC("uprobe")
int probe(source_t *regs)
{
	__u64 cookie = bpf_get_attach_cookie(regs);
	enum tls_point point = (__u32)cookie;
	struct tls_thread *thread = tls_thread_create();

	/* The kernel runs the newest probe first, so one that is on its way out never counts too.
	 */
	if (!thread || cookie >> 32 < thread->generation)
		return 0;
	/* A perf event's return probe has no pid filter, so it may be another process's. */
	if (point != TLS_POINT_RETURN)
		thread->generation = cookie >> 32;
	switch (point) {
	case TLS_POINT_READ:
	case TLS_POINT_READ_EX:
		thread->read.key = key_of(registers_of(regs).c[0]);
		call_begin(&thread->read, regs, point == TLS_POINT_READ_EX);
		break;
	case TLS_POINT_WRITE:
	case TLS_POINT_WRITE_EX:
		call_begin(&thread->write, regs, point == TLS_POINT_WRITE_EX);
		on_write(regs, thread, registers_of(regs).c[0]);
		break;
	case TLS_POINT_RETURN:
		on_return(regs, thread);
		break;
	case TLS_POINT_GO_READ_END:
		on_go_read_end(regs, thread);
		break;
	case TLS_POINT_GO_WRITE:
		on_go_write(regs, thread);
		break;
	default:
		break;
	}
	return 0;
}
