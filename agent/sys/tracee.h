/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Threads under ptrace, handled so that the tracer may die at any step. None of this allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct tracee_stop {
	pid_t tid;
	int signal;
	bool is_delivery; /* the signal is about to be delivered; otherwise this is a mere stop */
};

/* The thread does not stop. It is let go when the caller exits. */
void tracee_seize(pid_t tid);

/* Has the thread stop soon. Some calls that it is blocked in return EINTR. */
void tracee_interrupt(pid_t tid);

/* Returns false if no thread has stopped. One that has exited is handed on to its parent. */
bool tracee_next_stop(struct tracee_stop *stop);

/* The rest are for a thread that has stopped. */

uint64_t tracee_pc(pid_t tid);
bool tracee_read(pid_t tid, uint64_t address, void *bytes, size_t count);
bool tracee_write(pid_t tid, uint64_t address, const void *bytes, size_t count);
void tracee_unblock(pid_t tid, int signal);

/* As if it had no tracer, the thread gets its signal or stays stopped for job control. */
void tracee_resume(const struct tracee_stop *stop);
