// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Puts a plan's services and phases in order. */
#include <string.h>

#include "base/auto.h"
#include "base/suggestion.h"
#include "plan/plan.h"

static int compare(long left, long right)
{
	return (left > right) - (left < right);
}

/* Without an order, a service comes just after those of order 0. */
static int by_order(const struct plan_service *a, const struct plan_service *b)
{
	return compare(a->is_deferred, b->is_deferred) ?:
		       compare(b->order, a->order)     ?:
							 compare(b->has_order, a->has_order);
}

static int by_stop_order(const void *left, const void *right)
{
	const struct plan_service *a = left, *b = right;

	return by_order(a, b) ?: compare(a->rank, b->rank);
}

void plan_order_services(struct plan *plan)
{
	struct plan_service *all = plan->services.items;

	if (plan->services.count)
		qsort(all, plan->services.count, sizeof(*all), by_stop_order);
	for (size_t i = 1; i < plan->services.count; i++)
		all[i].step =
			all[i - 1].step + (!all[i].has_order || by_order(&all[i - 1], &all[i]));
}

int plan_find_phase(const struct plan *plan, const char *name)
{
	struct suggestion near = { .typed = name };

	vector_each(phase, &plan->phases)
		if (!strcmp(phase->name, name))
			return (int)(phase - plan->phases.items);
	vector_each(phase, &plan->phases)
		suggestion_offer(&near, phase->name);
	if (near.best)
		return fail(-ENOENT, "there is no phase '%.80s': did you mean %s?", name,
			    near.best);
	return fail(-ENOENT,
		    "there is no phase '%.80s', built in or under `phases`: use one of those, or "
		    "add it there",
		    name);
}

static int dependencies_check(const struct plan *plan)
{
	vector_each(phase, &plan->phases) {
		vector_each(other, &phase->depends_on) {
			if (!value_text(*other))
				return value_refuse(*other, "depends-on is a list of phases");
			if (plan_find_phase(plan, value_text(*other)) < 0)
				return value_refuse(*other, "%s", failure_text());
		}
	}
	return 0;
}

/* The first `placed` phases are in order. Returns another that this one waits for, or -1. */
static int phase_awaited(struct plan *plan, size_t index, size_t placed)
{
	struct plan_phase *phase = &plan->phases.items[index];
	int awaited = phase->follows ? plan_find_phase(plan, phase->follows) : -1;

	while (awaited < (int)placed && phase->dependencies_placed < phase->depends_on.count) {
		struct value other = phase->depends_on.items[phase->dependencies_placed];

		awaited = plan_find_phase(plan, value_text(other));
		phase->dependencies_placed += awaited < (int)placed;
	}
	return awaited < (int)placed ? -1 : awaited;
}

/* Each phase that is left waits for another, so a long enough walk ends inside a cycle. */
static int cycle_refuse(struct plan *plan, size_t placed)
{
	const struct plan_phase *phases = plan->phases.items;
	AUTO_FREE char *names = NULL;
	size_t start = placed, at, size;
	FILE *page = must(open_memstream(&names, &size));
	struct value blamed = phases[start].at;

	for (size_t i = 0; i < plan->phases.count; i++)
		start = (size_t)phase_awaited(plan, start, placed);
	at = start;
	do {
		fprintf(page, "%s -> ", phases[at].name);
		if (phases[at].depends_on.count)
			blamed = phases[at].at;
		at = (size_t)phase_awaited(plan, at, placed);
	} while (at != start);
	fclose(page);
	return value_refuse(blamed, "these phases depend on each other in a cycle: %s%s", names,
			    phases[start].name);
}

/* The user's phases go as early as they can, and in the order of the file. */
static int phase_choose_next(struct plan *plan, size_t placed)
{
	int built_in = -1;

	for (size_t i = placed; i < plan->phases.count; i++) {
		if (phase_awaited(plan, i, placed) >= 0)
			continue;
		if (!plan->phases.items[i].is_built_in)
			return (int)i;
		built_in = (int)i;
	}
	return built_in;
}

int plan_order_phases(struct plan *plan)
{
	struct plan_phase *phases = plan->phases.items;
	int err = dependencies_check(plan);

	for (size_t placed = 0; placed < plan->phases.count && !err; placed++) {
		int next = phase_choose_next(plan, placed);
		struct plan_phase chosen;

		if (next < 0)
			return cycle_refuse(plan, placed);
		chosen = phases[next];
		memmove(&phases[placed + 1], &phases[placed], (next - placed) * sizeof(chosen));
		phases[placed] = chosen;
	}
	return err;
}

bool plan_runs_phase(const struct plan *plan, size_t first, size_t phase)
{
	return phase >= first && plan->phases.items[phase].is_enabled;
}

bool plan_stops_services(const struct plan *plan, size_t first)
{
	for (size_t i = 0; i < plan->phases.count; i++)
		if (plan->phases.items[i].goal == GOAL_STOPPED && plan_runs_phase(plan, first, i))
			return plan->services.count;
	return false;
}

enum goal plan_goal(const struct plan *plan, size_t first, size_t phase)
{
	return plan_runs_phase(plan, first, phase) && plan_stops_services(plan, first) ?
		       plan->phases.items[phase].goal :
		       GOAL_NONE;
}
