/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Attaches a BPF program to places in a file, for one process. Any thread may call these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Linux 6.6 brought uprobe_multi, so the headers and the libbpf that we build with lack it. */
#define ATTACH_UPROBE_MULTI 48

struct bpf_insn;

/* Probes in one file, which the kernel arms in this order. */
struct uprobes {
	int program_fd;
	int file_fd;
	pid_t pid;
	bool at_return;
	unsigned int count;
	const uint64_t *offsets;
	const uint64_t *cookies;
};

/* Whether the kernel has uprobe_multi links that fire for every thread of their process. */
bool uprobe_multi_works(void);

/* These load a program for a trial, and return its descriptor or a negative errno. */
int uprobe_load(const struct bpf_insn *code, size_t length, bool is_multi);
int uprobe_load_nothing(bool is_multi);

/* One link holds all the probes. `pid` is a process. Returns the link or a negative errno. */
int uprobe_attach_multi(const struct uprobes *probes);

/*
 * Attaches one of the probes through a perf event, and returns its link or a negative errno. `pid`
 * is a thread. The probe fires for all that share its memory, for as long as that thread lives.
 */
int uprobe_attach_event(const struct uprobes *probes, unsigned int index);

/* Probes a function of ebbtide itself, in this process or in a child. Returns as above. */
int uprobe_attach_own(int program_fd, void (*function)(void), pid_t pid, bool at_return,
		      bool is_multi);
