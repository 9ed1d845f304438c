/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides whether a target has drained, and when the next sample is due. Time is an argument. */
#pragma once

#include "options/options.h"
#include "policy/snapshot.h"

enum verdict { VERDICT_WAIT, VERDICT_DRAINED, VERDICT_TIMED_OUT };

struct judge {
	uint64_t settle_ns;
	uint64_t earliest_ns;
	uint64_t deadline_ns;
	uint64_t survey_limit_ns; /* the survey of its files is not awaited past this */
	uint64_t survey_due_ns; /* when to look again whether that has ended; 0 if it has */
	bool gate_closed; /* nothing new can connect */
	bool stretches; /* the settle time grows with the gaps between arrivals */
	bool was_serving;
	uint64_t arrived_ns; /* the latest sign of a request, or else the first sample */
	uint64_t longest_gap_ns; /* the longest gap between two signs of a request */
	uint64_t left_at_early_sample; /* the work left when the backoff was last skipped */
	uint64_t quiet_since_ns; /* FOREVER while the target is busy */
};

/* Returns the judge of a drain that was asked for at `asked_ns`. Settling starts afresh. */
struct judge judge_new(const struct options *options, uint64_t asked_ns);

enum verdict judge_sample(struct judge *judge, const struct snapshot *seen);

/*
 * With the gate open, the settle time covers the gaps between arrivals, or sparse traffic would
 * pass for none.
 */
uint64_t judge_settle_ns(const struct judge *judge);

/* `cost_ns` is what the latest sample took. */
uint64_t judge_sample_gap_ns(const struct judge *judge, uint64_t cost_ns);
uint64_t judge_next_sample_ns(const struct judge *judge, uint64_t now_ns, uint64_t cost_ns);

/*
 * Whether a sample that is due can be put off, because it is costly and few replies have been sent
 * since the last one.
 */
bool judge_spares_sample(struct judge *judge, const struct snapshot *seen, uint64_t cost_ns,
			 uint64_t replies, uint64_t now_ns);

/* Returns when SIGKILL is due, if the stop signal is sent now. */
uint64_t judge_kill_ns(const struct judge *judge, const struct options *options, uint64_t now_ns);
