// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Plays a plan through, with everything taking as long as it may. */
#include <sys/param.h>

#include "base/duration.h"
#include "plan/plan.h"
#include "policy/judge.h"

/* When it reaches `goal` at the latest, if it was gated at one moment and sent on at another. */
static uint64_t service_latest_ns(const struct plan_service *service, enum goal goal,
				  uint64_t gated_ns, uint64_t now_ns)
{
	const struct options *options = &service->options;
	struct judge judge = judge_new(options, gated_ns);
	uint64_t prepare_ns = service->prepare.count ? service->prepare_ns : 0;
	uint64_t latest_ns = MAX(now_ns, time_after(gated_ns, prepare_ns));

	if (goal >= GOAL_DRAINED && !options->now)
		latest_ns = MAX(latest_ns, judge.deadline_ns);
	if (goal < GOAL_STOPPED || options->verb == VERB_SUSPEND)
		return latest_ns;
	if (options->on_timeout == ON_TIMEOUT_FORCE || options->now)
		latest_ns = time_after(latest_ns, prepare_ns);
	return judge_kill_ns(&judge, options, latest_ns);
}

static uint64_t services_latest_ns(const struct plan *plan, enum goal goal, uint64_t gated_ns,
				   uint64_t now_ns)
{
	uint64_t latest_ns = now_ns;
	size_t step = 0;

	vector_each(service, &plan->services) {
		if (service->step != step && goal != GOAL_STOPPED)
			break;
		if (service->step != step)
			gated_ns = now_ns = latest_ns;
		step = service->step;
		latest_ns = MAX(latest_ns, service_latest_ns(service, goal, gated_ns, now_ns));
	}
	return latest_ns;
}

static bool has_task_in(const struct plan_tasks *tasks, size_t phase)
{
	vector_each(task, tasks)
		if (task->phase == phase)
			return true;
	return false;
}

void plan_budget(const struct plan *plan, const struct plan_tasks *more, size_t first,
		 uint64_t *ends_ns)
{
	uint64_t now_ns = 0, gated_ns = FOREVER;

	for (size_t i = 0; i < plan->phases.count; i++) {
		enum goal goal = plan_goal(plan, first, i);

		ends_ns[i] = now_ns;
		if (plan_runs_phase(plan, first, i) &&
		    (has_task_in(&plan->tasks, i) || has_task_in(more, i)))
			ends_ns[i] = time_after(now_ns, plan->phases.items[i].timeout_ns);
		if (goal) {
			gated_ns = MIN(gated_ns, now_ns);
			ends_ns[i] =
				MAX(ends_ns[i], services_latest_ns(plan, goal, gated_ns, now_ns));
		}
		now_ns = ends_ns[i];
	}
}
