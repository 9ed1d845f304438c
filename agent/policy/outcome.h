/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a drain reports while it waits, and when it ends. */
#pragma once

#include "base/text.h"
#include "options/options.h"
#include "policy/account.h"
#include "policy/snapshot.h"

enum outcome { OUTCOME_DRAINED, OUTCOME_FORCED, OUTCOME_LEFT, OUTCOME_ABORTED, OUTCOME_ERROR };

enum exit_code {
	EXIT_DRAINED = 0,
	EXIT_ERROR = 1,
	EXIT_USAGE = 2,
	EXIT_FORCED = 3,
	EXIT_STILL_RUNNING = 4,
};

static inline enum exit_code outcome_exit_code(enum outcome outcome)
{
	switch (outcome) {
	case OUTCOME_DRAINED:
		return EXIT_DRAINED;
	case OUTCOME_FORCED:
		return EXIT_FORCED;
	case OUTCOME_LEFT:
	case OUTCOME_ABORTED:
		return EXIT_STILL_RUNNING;
	default:
		return EXIT_ERROR;
	}
}

enum drain_phase { PHASE_WAITING, PHASE_SEALED, PHASE_SIGNALLED, PHASE_KILLED, PHASE_ENDED };

enum drain_event {
	EVENT_STARTED, /* the gate is in place; sent again whenever the terms change */
	EVENT_PROGRESS, /* sent each second */
	EVENT_GATE_LEAKS,
	EVENT_WARNING,
	EVENT_NO_PAUSE,
	EVENT_PAUSED,
	EVENT_SIGNALLED,
	EVENT_SIGNALLED_AGAIN,
	EVENT_KILLED,
	EVENT_ENDED,
};

/* How the wait ended, while options.pause keeps the drain from going on. */
enum paused { PAUSED_NOT, PAUSED_DRAINED, PAUSED_CUTTING };

enum warning {
	WARNING_UNANNOUNCED,
	WARNING_CONSUMER,
	WARNING_SIGNAL,
	WARNING_RUNTIME,
	WARNING_PROFILE,
	WARNING_HOLD,
	WARNING_TLS,
	WARNINGS
};

struct drain_report {
	const char *cgroup;
	const struct options *options; /* the options in force */
	enum drain_phase phase;
	enum paused paused;
	uint64_t elapsed_ns;
	uint64_t left_ns; /* time until the timeout or, after the signal, until SIGKILL */
	uint64_t min_wait_left_ns;
	uint64_t settle_ns; /* the settle time, stretched by the gaps between arrivals */
	struct snapshot seen; /* the latest sample; none is taken after the signal */
	struct account account;
	struct string gate_leak; /* empty, or why new connections still get in */
	struct string warnings[WARNINGS]; /* the first warning of each kind, or empty */
	enum warning warning; /* the kind that EVENT_WARNING is about */
	struct found_work last_job; /* the latest sign of a job, if its count is not 0 */
	uint16_t no_pause_port; /* 0, or a request-reply port whose clients never pause */
	int signal; /* the stop signal, or 0 if none was sent */
	int second_signal; /* 0, or the signal that the profile had us send after that */
	struct string profile; /* empty, or the name of the profile in force */
	struct process_list awaited; /* signalled processes that have not exited */
	struct process_list killed;
	bool timed_out;
	bool cuts_work; /* the signal did not wait for the drain */
	const char *awaits_program; /* NULL, or systemctl or the runtime that is being asked */
	bool awaits_proxy;
	bool by_systemd; /* systemd stops the service, with a signal of its own choice */
	bool holds_for_systemd; /* systemd has the listeners, and will restart the service */
	bool handed_over; /* the signal left work in flight to a program that drains itself */
	bool took_over; /* an earlier drain had sent the signal */
	bool exited; /* the service exited by itself, before any signal */
	bool spared_callers; /* only callers were left inside, and they still run */
	bool ended_fetches; /* we ended fetches, which a worker may not survive */
	bool gated; /* the gate stays closed after the drain */
	pid_t holder; /* 0, or the process that keeps clients waiting for a successor */
	bool continues; /* only this caller has given up, and the drain goes on */
	enum outcome outcome;
	struct string error;
};

/* Sets the outcome. If known work was cut, no matter by whom, "drained" becomes "forced". */
static inline void report_conclude(struct drain_report *report, enum outcome outcome)
{
	bool was_cut = outcome == OUTCOME_DRAINED && account_has_cut_work(&report->account);

	account_list_cut(&report->account, &report->seen);
	report->outcome = was_cut ? OUTCOME_FORCED : outcome;
}

static inline struct works report_doubts(const struct drain_report *report)
{
	return account_doubts(&report->account, &report->seen, &report->killed);
}

/* What `status` adds to a snapshot. */
enum service_state { STATE_SERVING, STATE_EMPTY, STATE_DRAINING, STATE_SUSPENDED, STATE_LEFT };

struct service_status {
	enum service_state state;
	char *reason; /* the text of --reason, or NULL */
	uint64_t for_ns; /* how long the service has been draining, suspended or left */
	struct string cgroup; /* empty, or the cgroup that the drain or the gate belongs to */
	struct string profile; /* empty, or the name of the profile that the sample went by */
	/* The remaining fields are set only for STATE_DRAINING. */
	enum verb verb;
	pid_t pid;
	uint64_t left_ns;
};

static inline void service_status_free(struct service_status *status)
{
	free(status->reason);
}
