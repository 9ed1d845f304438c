// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A process that uses more CPU than --cpu-threshold is working. */
#include <sys/param.h>

#include "policy/jobs_rules.h"

/* While a request is in flight, a shorter spell of CPU use is assumed to be part of it. */
#define WORTH_NAMING_NS SECOND_NS
/* Checks on many peers take CPU all the time, so such a process may use this many times as much. */
#define ROUNDS_CPU_FACTOR 5

/*
 * The threshold must be passed twice: over the whole window, so that a short spike is not work, and
 * since the last sample, so that the end of the work shows at once.
 */
static void process_evaluate_cpu(struct evaluation *evaluation, struct process_view *view,
				 const struct process_view *before)
{
	const struct job_rule *rule = &evaluation->jobs->rule;
	double share = rule->cpu_share * (view->makes_rounds ? ROUNDS_CPU_FACTOR : 1);
	double window_ns = (double)rule->cpu_window_ns;
	double gap_ns = (double)MAX(evaluation->now_ns - evaluation->jobs->sampled_ns, 1);
	double used_ns = (double)(view->cpu_ns - MIN(before->cpu_ns, view->cpu_ns));
	double level_ns = (double)before->cpu_level_ns * MAX(1 - gap_ns / window_ns, 0) + used_ns;
	struct found_work work;

	/* After a watcher's long gap, only one window's share of the time carries over. */
	view->cpu_level_ns = (uint64_t)(level_ns * MIN(window_ns / gap_ns, 1));
	if (level_ns <= share * window_ns || used_ns <= share * gap_ns)
		return;
	view->cpu_since_ns = before->cpu_since_ns ?: evaluation->jobs->sampled_ns;
	view->is_accounted_for = true;
	work = work_of(
		WORK_CPU, view->pid, view->comm, evaluation->now_ns - view->cpu_since_ns,
		string_format("at %.0f%% of a core", 100 * level_ns / MAX(window_ns, gap_ns)).text);
	if (!evaluation->has_requests || work.age_ns >= WORTH_NAMING_NS)
		evaluation_note_step(evaluation, &work);
}

void cpu_evaluate(struct evaluation *evaluation)
{
	const struct jobs *jobs = evaluation->jobs;

	vector_each(view, &evaluation->processes) {
		const struct process_view *before = process_view_find(&jobs->processes, view->pid);

		if (before && before->start_ns == view->start_ns)
			process_evaluate_cpu(evaluation, view, before);
		else if (jobs->sampled_ns && view->start_ns >= jobs->sampled_ns)
			process_evaluate_cpu(evaluation, view, &(struct process_view){});
	}
}
