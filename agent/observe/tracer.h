/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The tracer writes the edits inside TLS where the kernel does not let BPF do so. It is a process
 * of its own, so that no thread of a service ever waits for the agent.
 */
#pragma once

/* The descriptors of what bpf/gate/tls/tracer.h declares. */
struct tracer_objects {
	int patches;
	int writers;
	int begins;
	int reports;
};

struct tracer;

/* Keeps a tracer running until tracer_stop(). Returns NULL if there is no thread for that. */
struct tracer *tracer_start(struct tracer_objects objects);
void tracer_stop(struct tracer **stopped);

/* The life of one tracer process. */
_Noreturn void tracer_run(const struct tracer_objects *objects);
