/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Chooses the profile of a running target, and finds the processes that it is about. */
#pragma once

#include "profile/handler.h"
#include "profile/named.h"
#include "sys/procs.h"

/* A zeroed one has no profile. */
struct profile_choice {
	struct profile *profile;
	struct process_list processes; /* the program's main processes, sorted */
	bool is_alone; /* no other program shares the target */
	bool catches_signal; /* each of `processes` has a handler for the profile's signal */
	struct string warning; /* empty, or why a file in the directory of profiles was left out */
};

/* Fails only if --profile names one that cannot be had. `callers` are not part of the target. */
int profile_choose(struct profile_choice *choice, const struct options *options,
		   const struct cgroup *group, const struct ids *callers);
void profile_choice_free(struct profile_choice *choice);

/* Whether the program has processes below it in `present`, and each has one of the idle titles. */
bool profile_choice_shows_idle(const struct profile_choice *choice,
			       const struct process_list *present);

/* Returns an empty string if there is no profile. */
struct string profile_choice_name(const struct profile_choice *choice);

/* Says, for -v, which profile was chosen and why. */
struct string profile_choice_explain(const struct profile_choice *choice,
				     const struct options *options);

/* Returns the least among the target's main processes. `callers` are not part of the target. */
enum term_handler target_term_handler(const struct cgroup *group, const struct ids *callers);
