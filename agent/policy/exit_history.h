/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a service has lost of late, and how much of that was the doing of its exit. */
#pragma once

#include "abi/audit.h"
#include "options/hook.h"
#include "policy/account.h"

struct timed_loss {
	uint64_t at_ns;
	uint32_t pid;
	struct found_loss loss;
};

struct timed_losses VECTOR(struct timed_loss);

struct death {
	uint64_t at_ns;
	uint32_t pid;
	bool has_cut; /* something was lost as it ended */
	struct loss_mark began; /* its signal or, if it ended by itself, its last second */
	struct found_death found;
};

/* The history of one part. However long it runs, each list is bounded. */
struct exit_history {
	struct VECTOR(struct loss_mark) marks; /* the counts before the latest losses */
	struct timed_losses losses;
	struct timed_losses doubts; /* kept apart, so that they crowd out no loss */
	struct VECTOR(struct death) deaths;
	struct loss_mark reported; /* where the last exit's account ended */
};

/* The beginning of an exit. */
struct exit_start {
	struct loss_mark mark;
	int signal; /* 0 if none was seen */
};

struct exit_report {
	const char *cgroup;
	const struct pod_name *pod; /* the UID is empty if the service is not a pod */
	struct string container; /* empty, or the one container that has exited from a pod */
	int signal;
	uint64_t began_ns;
	uint64_t ended_ns;
	const char *incomplete; /* NULL, or why losses may have been missed */
	struct account account;
};

/* Takes an event of any type but AUDIT_EMPTIED. */
void exit_history_add(struct exit_history *history, const struct audit_event *event);

/* Finds when the exit began that emptied the part at `emptied`, and forgets its deaths. */
struct exit_start exit_history_take_start(struct exit_history *history,
					  const struct loss_mark *emptied);

/* Adds what was lost from `start` to `end` to the report. No later exit is charged with it. */
void exit_history_report(struct exit_history *history, const struct exit_start *start,
			 const struct loss_mark *end, struct exit_report *report);

void exit_history_free(struct exit_history *history);
