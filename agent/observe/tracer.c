// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The tracer's process. It is a bare copy of an agent that has threads, so it must not allocate. */
#include "observe/tracer.h"

#include <bpf/bpf.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "abi/tls_patch.h"
#include "abi/unannounced.h"
#include "base/duration.h"
#include "sys/procs.h"
#include "sys/tracee.h"

#define TICK_NS (10 * MS_NS)
/* The longest that a thread can be kept waiting by a tracer that is stopped, frozen or starved. */
#define STALL_NS (500 * MS_NS)
/* Go and Node have room for a GOAWAY once a second, when the date changes. */
#define IDLE_NS (5 * SECOND_NS)
/* The probed instruction runs before the signal is taken, and none is longer than this. */
#define INSTRUCTION_BYTES_MAX 15

_Static_assert(TLS_PATCH_SIGNAL == SIGURG && TLS_PATCH_SPARE_SIGNAL == SIGWINCH,
	       "the probe and the tracer must agree");

static int program_run(int fd, __u64 first, __u64 second)
{
	__u64 arguments[] = { first, second };
	LIBBPF_OPTS(bpf_test_run_opts, how, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	return bpf_prog_test_run_opts(fd, &how);
}

/*
 * The copy is written only while its thread stands at the probe, about to encrypt it. A SIGKILL can
 * end a write between two pages, so the first write changes nothing and takes any page faults.
 */
static enum unannounced patch_write(pid_t tid, const struct tls_patch *patch)
{
	__u8 present[TLS_PATCH_BYTES_MAX];

	if (tracee_pc(tid) - patch->probe_pc > INSTRUCTION_BYTES_MAX ||
	    patch->bytes > sizeof(present) ||
	    !tracee_read(tid, patch->address, present, patch->bytes) ||
	    memcmp(present, patch->original, patch->bytes) != 0 ||
	    !tracee_write(tid, patch->address, patch->original, patch->bytes))
		return UNANNOUNCED_FAULT;
	if (tracee_write(tid, patch->address, patch->edited, patch->bytes))
		return UNANNOUNCED_NOT;
	/* This gets as far as the write that has failed. */
	tracee_write(tid, patch->address, patch->original, patch->bytes);
	return UNANNOUNCED_FAULT;
}

/* A signal that the process does not catch can be unblocked, and still has no effect. */
static int uncaught_signal(pid_t tid)
{
	if (!process_catches(tid, TLS_PATCH_SIGNAL))
		return TLS_PATCH_SIGNAL;
	return process_catches(tid, TLS_PATCH_SPARE_SIGNAL) ? 0 : TLS_PATCH_SPARE_SIGNAL;
}

static void writer_unblock(pid_t tid)
{
	int signal = uncaught_signal(tid);

	if (signal)
		tracee_unblock(tid, signal);
}

/* Returns true if the thread had a patch. Any signal may be the first to stop it. */
static bool stop_serve(const struct tracer_objects *objects, const struct tracee_stop *stop)
{
	struct tls_patch patch;
	bool has_patch = !bpf_map_lookup_elem(objects->patches, &stop->tid, &patch);

	if (has_patch)
		program_run(objects->reports, stop->tid, patch_write(stop->tid, &patch));
	else if (!stop->is_delivery && stop->signal == SIGTRAP)
		writer_unblock(stop->tid);
	/* Our signal is passed on too, as it may have merged with one of Go's own. */
	tracee_resume(stop);
	return has_patch;
}

static void writer_seize(const struct tls_writer *writer)
{
	pid_t tid = (pid_t)writer->tid;

	tracee_seize(tid);
	if (writer->blocks_signal && uncaught_signal(tid))
		tracee_interrupt(tid);
}

/* Returns true if there was anything to do. Both loops are bounded, for the sake of the timer. */
static bool tracer_step(const struct tracer_objects *objects)
{
	struct tls_writer writer;
	struct tracee_stop stop;
	bool has_worked = false;

	for (int left = TLS_PATCHES_MAX; left && tracee_next_stop(&stop); left--)
		has_worked |= stop_serve(objects, &stop);
	for (int left = TLS_PATCHES_MAX;
	     left && !bpf_map_lookup_and_delete_elem(objects->writers, NULL, &writer); left--) {
		writer_seize(&writer);
		has_worked = true;
	}
	return has_worked;
}

/* The threads that an earlier tracer had yet to serve have gone on, and their ids may be reused. */
static void maps_empty(const struct tracer_objects *objects)
{
	struct tls_writer writer;
	__u32 tid;

	while (!bpf_map_get_next_key(objects->patches, NULL, &tid))
		bpf_map_delete_elem(objects->patches, &tid);
	for (int left = TLS_PATCHES_MAX; left; left--)
		bpf_map_lookup_and_delete_elem(objects->writers, NULL, &writer);
}

/*
 * The kernel lets every thread go when its tracer exits, so that is how the tracer does it: when it
 * is told to, when it has long been idle, and by a timer's SIGKILL when it has stalled.
 */
void tracer_run(const struct tracer_objects *objects)
{
	struct sigevent killing = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	const struct itimerspec stall = { .it_value.tv_nsec = STALL_NS };
	const struct timespec tick = { .tv_nsec = TICK_NS };
	uint64_t idle_ns = FOREVER;
	sigset_t awaited;
	timer_t timer;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGTERM);
	maps_empty(objects);
	if (timer_create(CLOCK_MONOTONIC, &killing, &timer) || program_run(objects->begins, 0, 0))
		_exit(EXIT_FAILURE);
	while (clock_now_ns() < idle_ns && !timer_settime(timer, 0, &stall, NULL)) {
		if (tracer_step(objects))
			idle_ns = clock_now_ns() + IDLE_NS;
		if (sigtimedwait(&awaited, NULL, &tick) == SIGTERM)
			break;
	}
	_exit(EXIT_SUCCESS);
}
