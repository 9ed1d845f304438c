// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/judge.h"

#include <sys/param.h>

#include "base/duration.h"

#define SAMPLE_GAP_MIN_NS (10 * MS_NS)
#define SAMPLE_GAP_MAX_NS (100 * MS_NS)
#define SAMPLES_PER_SETTLE 5
/* Sampling takes at most a quarter of a core, however short the settle time is. */
#define SAMPLE_DUTY_DIVISOR 4
/* From this many connections on, sampling backs off, unless the work may have finished. */
#define SAMPLE_BACKOFF_CONNECTIONS 1000
#define SAMPLE_BACKOFF_DIVISOR 30
#define SAMPLE_BACKOFF_MAX_NS (2 * SECOND_NS)
/* The next gap between arrivals may be twice the longest so far, but at most this much longer. */
#define GAP_MARGIN_MAX_NS (5 * SECOND_NS)
#define SURVEY_PATIENCE_NS (5 * SECOND_NS)
#define KILL_AFTER_MIN_NS (10 * SECOND_NS)

struct judge judge_new(const struct options *options, uint64_t asked_ns)
{
	return (struct judge){
		.settle_ns = options->settle_ns,
		.earliest_ns = time_after(asked_ns, options->min_wait_ns),
		.deadline_ns = time_after(asked_ns, options->timeout_ns),
		.stretches = options->gate == GATE_OPEN,
		.quiet_since_ns = FOREVER,
	};
}

uint64_t judge_settle_ns(const struct judge *judge)
{
	uint64_t gap_ns = judge->stretches ? judge->longest_gap_ns : 0;

	return MAX(judge->settle_ns, gap_ns + MIN(gap_ns, GAP_MARGIN_MAX_NS));
}

static void judge_note_arrivals(struct judge *judge, const struct snapshot *seen)
{
	/* A queued connection may be only a probe's. */
	bool is_serving = snapshot_requests(seen) > seen->counts.work[WORK_QUEUED];
	uint64_t arrived_ns = is_serving ? seen->taken_ns : seen->active_ns;

	if (!judge->arrived_ns)
		judge->arrived_ns = MAX(seen->taken_ns, 1);
	/* Activity after a sample that found a request may be only that request's reply. */
	if (arrived_ns > judge->arrived_ns && !judge->was_serving)
		judge->longest_gap_ns = MAX(judge->longest_gap_ns, arrived_ns - judge->arrived_ns);
	judge->arrived_ns = MAX(judge->arrived_ns, arrived_ns);
	judge->was_serving = is_serving;
}

/* The survey may find a gRPC server, and a connection that looks idle may then hide a call. */
static void judge_note_survey(struct judge *judge, const struct snapshot *seen)
{
	judge->survey_due_ns = 0;
	if (!seen->tls.is_surveying || !snapshot_unverified(seen))
		return;
	if (!judge->survey_limit_ns)
		judge->survey_limit_ns =
			MIN(seen->taken_ns + SURVEY_PATIENCE_NS, judge->deadline_ns);
	judge->survey_due_ns = MIN(seen->taken_ns + SAMPLE_GAP_MIN_NS, judge->survey_limit_ns);
}

static uint64_t judge_drained_ns(const struct judge *judge)
{
	return MAX(time_after(judge->quiet_since_ns, judge_settle_ns(judge)),
		   MAX(judge->earliest_ns, judge->survey_due_ns));
}

enum verdict judge_sample(struct judge *judge, const struct snapshot *seen)
{
	bool idle = !seen->incomplete && snapshot_inflight(seen) == 0;

	judge_note_arrivals(judge, seen);
	judge_note_survey(judge, seen);
	if (!idle)
		judge->quiet_since_ns = FOREVER;
	else if (judge->quiet_since_ns == FOREVER)
		judge->quiet_since_ns = seen->taken_ns;
	else
		judge->quiet_since_ns =
			MAX(judge->quiet_since_ns, MAX(seen->active_ns, seen->busy_ns));

	if (seen->taken_ns >= judge_drained_ns(judge))
		return VERDICT_DRAINED;
	if (seen->taken_ns < judge->deadline_ns)
		return VERDICT_WAIT;
	/* No gate keeps out the next request of a client in TLS that has not been told to leave. */
	if (unannounced_is_in_tls(seen->counts.unannounced_reason))
		return VERDICT_TIMED_OUT;
	return idle && judge->gate_closed ? VERDICT_DRAINED : VERDICT_TIMED_OUT;
}

uint64_t judge_sample_gap_ns(const struct judge *judge, uint64_t cost_ns)
{
	uint64_t gap_ns = MIN(judge->settle_ns / SAMPLES_PER_SETTLE, SAMPLE_GAP_MAX_NS);

	return MAX(gap_ns, MAX(SAMPLE_GAP_MIN_NS, cost_ns * (SAMPLE_DUTY_DIVISOR - 1)));
}

uint64_t judge_next_sample_ns(const struct judge *judge, uint64_t now_ns, uint64_t cost_ns)
{
	return MIN(now_ns + judge_sample_gap_ns(judge, cost_ns),
		   MIN(judge_drained_ns(judge), judge->deadline_ns));
}

bool judge_spares_sample(struct judge *judge, const struct snapshot *seen, uint64_t cost_ns,
			 uint64_t replies, uint64_t now_ns)
{
	uint64_t rest_ns = MIN(cost_ns * SAMPLE_BACKOFF_DIVISOR, SAMPLE_BACKOFF_MAX_NS);
	uint64_t owed = snapshot_replies_owed(seen),
		 left = 2 * owed + seen->counts.work[WORK_RESPONSE];

	if (seen->counts.connections < SAMPLE_BACKOFF_CONNECTIONS ||
	    now_ns >= seen->taken_ns + rest_ns ||
	    now_ns >= MIN(judge_drained_ns(judge), judge->deadline_ns))
		return false;
	/*
	 * The work may have finished, so sample now. To keep steady traffic from causing that every
	 * time, the remaining work must have halved since the last time.
	 */
	if (!left || replies - seen->replies_before < owed ||
	    (judge->left_at_early_sample && left > judge->left_at_early_sample / 2))
		return true;
	judge->left_at_early_sample = left;
	return false;
}

uint64_t judge_kill_ns(const struct judge *judge, const struct options *options, uint64_t now_ns)
{
	if (options->given[OPTION_KILL_AFTER])
		return time_after(now_ns, options->kill_after_ns);
	return MAX(judge->deadline_ns, time_after(now_ns, KILL_AFTER_MIN_NS));
}
