// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Takes the samples of a drain that is still waiting, and puts each into the report. */
#include <sys/param.h>

#include "drain/drain_private.h"

/* A job shows in bursts. At the timeout, one that was seen within the settle time still counts. */
static void job_remember(struct drain *drain, bool is_out_of_time)
{
	const struct findings *findings = target_findings(drain->target);
	struct sampling *sampling = &drain->sampling;
	struct drain_report *report = &drain->report;
	struct snapshot *seen = &report->seen;
	bool was_serving =
		snapshot_requests(seen) || seen->replies != sampling->before_loss.replies;

	if (findings->last_job_ns > sampling->last_job_ns) {
		report->last_job = findings->last_job;
		sampling->last_job_ns = findings->last_job_ns;
	}
	if (was_serving || seen->taken_ns - sampling->last_job_ns > drain->judge.settle_ns)
		report->last_job.count = 0;
	if (is_out_of_time && !snapshot_find_job(seen) && report->last_job.count)
		snapshot_count(seen, &report->last_job);
}

int sampling_take(struct drain *drain)
{
	bool is_out_of_time =
		drain->state != DRAIN_IDLE && clock_now_ns() >= drain->judge.deadline_ns;
	struct sampling *sampling = &drain->sampling;
	struct snapshot *seen = &drain->report.seen;
	int err;

	if (drain->has_caller_inside && !escalation_survey(&drain->escalation))
		target_set_bystanders(drain->target, &drain->escalation.present);

	/* With no time left to settle, a pause cannot be told from the end of a conversation. */
	if (is_out_of_time) {
		sampling->since_ns = clock_now_ns();
		target_set_timed_out(drain->target, drain->judge.settle_ns);
	}
	err = drain->consuming.gate ?
		      consumer_gate_sample(drain->consuming.gate, sampling->since_ns) :
		      target_sample(drain->target, sampling->since_ns);

	*seen = *target_snapshot(drain->target);
	seen->active_ns = MAX(seen->active_ns, gate_arrival_ns(drain->gate));
	gate_count_relayed(drain->gate, seen);
	gate_count_datagrams(drain->gate, seen);
	job_remember(drain, is_out_of_time);
	if (!sampling_found_work(drain))
		seen->incomplete = sampling->unseen_work;
	drain->report.account.was_brief =
		is_out_of_time && !sampling_found_work(drain) &&
		seen->taken_ns < time_after(sampling->traced_since_ns, drain->judge.settle_ns);
	accounting_note_sample(drain);
	if (!snapshot_lost_requests(&sampling->before_loss, seen) ||
	    seen->taken_ns > sampling->before_loss.taken_ns + TEARDOWN_NS)
		sampling->before_loss = *seen;
	sampling->since_ns = clock_now_ns();
	return err;
}

bool sampling_found_work(const struct drain *drain)
{
	return snapshot_inflight(&drain->report.seen) || drain->report.seen.incomplete;
}

/* Only a routine sample is put off. The consumer gate and notify.c depend on frequent samples. */
bool sampling_can_wait(struct drain *drain)
{
	const struct findings *findings = target_findings(drain->target);

	return drain->state == DRAIN_WAITING && !consumer_gate_is_in_use(drain->consuming.gate) &&
	       !findings->boundaries.count && !findings->lingerers.count &&
	       !drain->report.seen.counts.sessions &&
	       judge_spares_sample(&drain->judge, &drain->report.seen, findings->cost_ns,
				   target_count_replies(drain->target), clock_now_ns());
}
