/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The processes of a target, as a tree: who is signalled first, and who is spared. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

/* The agent's child that edits inside TLS. It is spared with its parent. */
#define TRACER_COMM "ebbtide-tracer"

struct process {
	pid_t pid;
	pid_t parent;
	uint64_t start_ticks; /* with the pid, this identifies the process */
	char comm[16];
	/* These pipe inodes are read only if a caller of ebbtide is in the list. 0 means none. */
	uint64_t input_pipe;
	uint64_t output_pipes[2];
	int signal; /* 0, or the latest signal that it got, in a list of signalled processes */
	bool is_shell;
	bool spared;
	bool reads_report;
};

struct process_list VECTOR(struct process);

void process_list_free(struct process_list *processes);

/* The functions below need a sorted list. */
void process_list_sort(struct process_list *processes);

struct process *process_list_find(const struct process_list *processes, pid_t pid);

/* Whether the list has this process, and not just another one with its pid. */
bool process_list_has(const struct process_list *processes, const struct process *process);

/* Spares a caller of ebbtide, the shells and wrappers that wait for it, and their pipelines. */
void process_list_spare(struct process_list *processes, pid_t caller);

void process_list_collect_spared(const struct process_list *processes, struct ids *pids);
size_t process_list_count_spared(const struct process_list *processes);

bool process_list_descends(const struct process_list *processes, const struct process *process,
			   pid_t ancestor);

/* Appends the topmost processes that are not shells or, if there are none, the shells. */
void process_list_mains(const struct process_list *processes, struct process_list *mains);

/* The same, but it looks through wrappers and minimal inits as it does through shells. */
void process_list_programs(const struct process_list *processes, struct process_list *programs);

bool program_is_shell(const char *path);
/* A wrapper, such as sudo, only runs another program and waits for it. */
bool program_is_wrapper(const char *name);
/* Such an init starts one command, and exits with it. systemd, as a container's PID 1, does not. */
bool program_is_minimal_init(const char *name);
