/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Signals the processes of a cgroup in waves, and then kills them. */
#pragma once

#include "base/text.h"
#include "options/options.h"
#include "sys/claims.h"
#include "sys/procs.h"

struct escalation {
	const struct cgroup *group;
	struct ids callers; /* the ebbtide processes that wait for this drain */
	pid_t sole_victim; /* 0, or the only process that is signalled */
	pid_t trapping_shell; /* 0, or a shell that has the signal and would run its trap again */
	/* Unless this is empty, the stop signal is only for these and what descends from them. */
	struct process_list program;
	int others_signal; /* what the other processes then get */
	bool only_records; /* for a dry run: no signal is sent */
	bool awaits_event_loop; /* the program is signalled only when its event loop rests */
	struct claims claims;
	struct process_list present;
	struct process_list signalled; /* sorted */
	struct string failure; /* empty, or why a signal could not be sent */
};

void escalation_free(struct escalation *escalation);

/* Forgets a first wave whose signal was never sent. */
void escalation_reset(struct escalation *escalation);

/* Keeps the stop signal for one program, which then gets it directly and not through a wrapper. */
void escalation_single_out(struct escalation *escalation, const struct process_list *program,
			   int others_signal);

/* Returns what `process` gets, if the stop signal is `signal`. */
int escalation_signal_for(const struct escalation *escalation, const struct process *process,
			  int signal);

/* Lists the processes in the cgroup. The functions below act on that list. */
int escalation_survey(struct escalation *escalation);

/* Whether nothing is left but the callers. */
bool escalation_is_over(const struct escalation *escalation);

/*
 * Sends the first wave, and fails if it could not be sent to anybody. Signal 0 only records the
 * wave, for a signal that somebody else sends.
 */
int escalation_begin(struct escalation *escalation, int signal, enum signal_to to);

/* The same, for a first wave of one process. */
int escalation_begin_with(struct escalation *escalation, const struct process *process, int signal);

/* Lists the signalled processes that remain, each with its signal. */
void escalation_list_awaited(const struct escalation *escalation, struct process_list *awaited);

/* The same. Once there are none, it signals all the others. */
int escalation_advance(struct escalation *escalation, int signal, struct process_list *awaited);

/* Signals the main processes of the program that was singled out. Returns false if none is left. */
bool escalation_signal_again(struct escalation *escalation, int signal);

/* Adds each process that it kills to `killed`, once. */
void escalation_kill(struct escalation *escalation, struct process_list *killed);
