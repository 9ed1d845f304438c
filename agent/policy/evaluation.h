/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The context that the job rules share while they judge one sample. */
#pragma once

#include "base/duration.h"
#include "base/text.h"
#include "policy/jobs.h"

struct evaluation {
	struct jobs *jobs; /* the history, up to the previous sample */
	const struct evidence *evidence;
	struct snapshot *seen;
	struct process_views processes;
	uint64_t now_ns;
	/* While a request is in flight, writes and waits are assumed to be on its behalf. */
	bool has_requests;
	bool has_transactions; /* those of the target's own clients */
	bool is_all_upkeep; /* whatever its threads do is a database's own upkeep */
};

/* Fills `processes` from the threads of the evidence. Every rule needs this done first. */
void evaluation_list_processes(struct evaluation *evaluation);

bool process_is_young(const struct evaluation *evaluation, const struct process_view *view);
bool thread_is_ignored(const struct evaluation *evaluation, const struct found_thread *thread);

/* When the --max-sleep allowance runs out, as far as is known. */
uint64_t allowance_end_ns(const struct evaluation *evaluation);

/* `detail` is what follows the process's name in a list of blockers. */
struct found_work work_of(enum work_kind kind, __u32 pid, const char *comm, uint64_t age_ns,
			  const char *detail);

/* Lists the work in the snapshot: as a blocker if `holds`, and otherwise as non-blocking. */
void evaluation_note(struct evaluation *evaluation, const struct found_work *work, bool holds);

/*
 * Lists the work as a blocker, and restarts the --max-sleep allowance. Do not use it for a guess or
 * a sampled syscall: even a shell that only sleeps is caught in vfork now and then.
 */
void evaluation_note_step(struct evaluation *evaluation, const struct found_work *work);

/* Keeps, for --verbose, why something is no work. `reason` is a string constant. */
void evaluation_dismiss(const struct evaluation *evaluation, const struct found_work *work,
			const char *reason);
