/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One drain of one target, from the gate to SIGKILL, on an event loop that it shares with others.
 * Its states are in machine.h.
 */
#pragma once

#include <event2/event.h>

#include "observe/target.h"
#include "policy/outcome.h"

struct drain;

/* The callbacks run from the loop or from the functions below, and must not free the drain. */
struct drain_setup {
	struct event_base *loop;
	struct observer *observer;
	const struct cgroup *group;
	void (*notify)(void *context, enum drain_event event, const struct drain_report *report);
	/*
	 * Called when the terms in force cannot be carried out, before any signal; failure_text()
	 * says why. It returns true if it has given the drain other terms. If not, the drain ends
	 * with that error.
	 */
	bool (*fall_back)(void *context);
	/* While this is true, the drain takes no step, and lets the loop bring the news. */
	bool (*terms_may_be_stale)(void *context);
	void *context;
	/* If this process stops, its gates and its seal lapse after this long at the latest. */
	uint64_t lease_ns;
};

/* What one caller wants of a drain. */
struct drain_terms {
	const struct options *options; /* must stay valid for as long as the drain */
	uint64_t asked_ns; /* time limits run from here */
	pid_t sole_victim; /* as in struct unit; used if systemctl cannot tell */
};

/* The service is untouched until the drain is given terms. */
struct drain *drain_new(const struct drain_setup *setup);
void drain_free(struct drain **freed);

/* Starts the drain, or replaces its terms. On failure it goes on with the terms that it had. */
int drain_set_terms(struct drain *drain, const struct drain_terms *terms);

/* Names a process that waits for the result. If it is inside the target, it is not signalled. */
void drain_spare(struct drain *drain, pid_t caller);

/* Tells the drain that an earlier one has sent the stop signal, so that it sends none. */
void drain_assume_signalled(struct drain *drain, bool it_cut_work);

/*
 * Declares work that samples cannot show, so that an idle sample counts as incomplete. `reason` is
 * a string constant, or NULL once that work is over.
 */
void drain_set_unseen_work(struct drain *drain, const char *reason);

/* Reopens the service, and ends the drain at once. `reason` is for the debug log. */
void drain_abort(struct drain *drain, const char *reason);

/* Tells a listener of --verbose who has come late what it has missed. */
void drain_explain_so_far(struct drain *drain);

const struct drain_report *drain_report(struct drain *drain);
