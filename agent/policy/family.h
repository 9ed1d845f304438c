/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The processes of a target, as a tree: who is signalled first, and who is spared. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

struct process {
	pid_t pid;
	pid_t parent;
	uint64_t start_ticks; /* with the pid, it names one process for good */
	char comm[16];
	uint64_t input_pipe; /* inodes, or 0; known only if a caller is in the family */
	uint64_t output_pipes[2];
	bool is_shell;
	bool spared;
	bool reads_report;
};

struct family VECTOR(struct process);

void family_free(struct family *family);

/* The functions below need this done. */
void family_sort(struct family *family);

struct process *family_find(const struct family *family, pid_t pid);

/* Whether that very process, and not another with its pid, is in the family. */
bool family_has(const struct family *family, const struct process *process);

/* Spares a caller of ebbtide, the shells and wrappers that wait for it, and their pipelines. */
void family_spare(struct family *family, pid_t caller);

void family_list_spared(const struct family *family, struct ids *pids);
size_t family_count_spared(const struct family *family);

bool family_descends(const struct family *family, const struct process *process, pid_t ancestor);

/* The topmost processes that are not shells, or else all the shells. Appends to `mains`. */
void family_mains(const struct family *family, struct family *mains);

bool program_is_shell(const char *path);
/* Such as sudo, which only runs another program and waits for it. */
bool program_is_wrapper(const char *name);
