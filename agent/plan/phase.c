// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/phase.h"

#include "base/duration.h"

static void entry_add(struct runner *runner, const char *kind, const char *name,
		      const char *outcome, const char *detail)
{
	entry_end(&runner->run, entry_begin(&runner->run, kind, name), outcome, detail);
}

void phase_read_files(struct runner *runner)
{
	const struct plan_run *run = &runner->run;

	task_files_read(&runner->files, run->plan);
	vector_each(refusal, &runner->files.refusals)
		if (!timeline_has(run, "file", "detail", *refusal))
			entry_add(runner, "file", "in tasks-dir", "refused", *refusal);
	vector_each(task, &runner->files.tasks)
		if (task->phase < runner->phase &&
		    plan_runs_phase(run->plan, run->first_phase, task->phase) &&
		    !timeline_has(run, "task", "name", task->name))
			entry_add(
				runner, "task", task->name, "too late",
				string_format("%s came after %s had begun, so the task was not run",
					      task->at.document->path,
					      run->plan->phases.items[task->phase].name)
					.text);
}

static void tasks_start(struct runner *runner, const struct plan_tasks *tasks, uint64_t deadline_ns)
{
	vector_each(task, tasks)
		if (task->phase == runner->phase)
			vector_append(&runner->tasks, task_start(&runner->run, task, deadline_ns));
}

void phase_begin(struct runner *runner)
{
	struct plan_run *run = &runner->run;
	const struct plan_phase *phase = &run->plan->phases.items[runner->phase];
	uint64_t deadline_ns = time_after(clock_now_ns(), phase->timeout_ns);

	run->phase = phase->name;
	runner->entry = entry_begin(run, "phase", phase->name);
	runner->phase_has_failed = false;
	if (!plan_runs_phase(run->plan, run->first_phase, runner->phase))
		return;
	phase_read_files(runner);
	/* A refused file could have been meant for any phase, so it fails this one. */
	runner->phase_has_failed = runner->files.refusals.count && !phase->recovers;
	if (runner->phase_has_failed)
		return;
	/* Record the phase first, since a task may run `plan status`. */
	json_set_text(run->report, "phase", phase->name);
	run->changed(run->context, run->report);
	tasks_start(runner, &run->plan->tasks, deadline_ns);
	tasks_start(runner, &runner->files.tasks, deadline_ns);
	if (runner->tasks.count || plan_goal(run->plan, run->first_phase, runner->phase))
		run->noted(run->context, string_format("phase %s", phase->name).text);
}

/*
 * A service's failure or timeout counts against the phase that waits for it, even if it came
 * earlier.
 */
static void failures_collect(struct runner *runner, enum goal goal)
{
	vector_each(task, &runner->tasks)
		runner->phase_has_failed |= task_has_failed(*task);
	vector_each(stop, &runner->stops) {
		runner->phase_has_failed |= (goal >= GOAL_GATED && stop->has_failed) ||
					    (goal >= GOAL_DRAINED && stop->has_timed_out);
		stop->has_failed &= goal < GOAL_GATED;
		stop->has_timed_out &= goal < GOAL_DRAINED;
	}
	if (runner->phase_has_failed && !runner->run.plan->phases.items[runner->phase].recovers)
		runner->is_ended_by_failure = true;
}

/* A step begins only once the one before it has ended. */
static bool services_advance(struct runner *runner, enum goal goal)
{
	bool are_done = true, one_is_undrained = false;
	size_t step = 0;

	vector_each(stop, &runner->stops) {
		if (stop->service->step != step) {
			failures_collect(runner, goal);
			if (!are_done || goal != GOAL_STOPPED || runner_is_halting(runner))
				break;
		}
		step = stop->service->step;
		if (stop->service->is_deferred && one_is_undrained)
			stop_skip(stop);
		are_done &= stop_advance(stop, goal);
		one_is_undrained |= !stop->service->is_deferred &&
				    outcome_exit_code(stop->outcome) == EXIT_STILL_RUNNING;
	}
	return are_done;
}

bool phase_abandon_services(struct runner *runner)
{
	bool are_done = true;

	vector_each(stop, &runner->stops)
		are_done &= stop_abandon(stop, runner->is_aborted);
	return are_done;
}

bool phase_advance(struct runner *runner)
{
	enum goal goal = plan_goal(runner->run.plan, runner->run.first_phase, runner->phase);
	bool is_over;

	failures_collect(runner, goal);
	is_over = runner_is_halting(runner) || services_advance(runner, goal);
	failures_collect(runner, goal);
	if (runner_is_halting(runner))
		is_over = phase_abandon_services(runner);
	vector_each(task, &runner->tasks) {
		if (runner->is_aborted)
			task_cancel(*task);
		is_over &= task_is_over(*task);
	}
	return is_over;
}

void phase_free_tasks(struct runner *runner)
{
	vector_each(task, &runner->tasks)
		task_free(task);
	vector_free(&runner->tasks);
}

void phase_end(struct runner *runner)
{
	const struct plan_run *run = &runner->run;
	const char *outcome = runner->phase_has_failed ? "recovered" : "done";

	if (runner_is_halting(runner))
		outcome = runner->is_ended_by_failure ? "failed" : "aborted";
	else if (!plan_runs_phase(run->plan, run->first_phase, runner->phase))
		outcome = "skipped";
	entry_end(run, runner->entry, outcome, NULL);
	runner->entry = NULL;
	phase_free_tasks(runner);
	runner->phase++;
}
