// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/probe_set.h"

#include "base/duration.h"

/* How often a process is checked for an exec or a new library, unless its need has just grown. */
#define CHECK_GAP_NS (100 * MS_NS)
#define CHECK_GAP_IDLE_NS SECOND_NS

/* Carries over what is known of the same process, whose place in `old` is at or after `next`. */
static struct probes probes_carry_over(struct probe_set *old, size_t *next, struct probe_kit *kit,
				       const struct tls_process *process)
{
	struct probes probes = {};

	while (*next < old->processes.count &&
	       old->processes.items[*next].process.pid <= process->pid) {
		struct probes *known = &old->processes.items[(*next)++];

		if (known->process.pid == process->pid &&
		    known->process.start_ns == process->start_ns)
			probes = *known;
		else
			probes_free(known, kit);
	}
	/* A perf event ends with its thread. */
	if (probes.process.tid != process->tid && !kit->is_multi)
		probes_detach(&probes, kit);
	if (process->need > probes.process.need)
		probes.checked_ns = 0;
	probes.process = *process;
	return probes;
}

static void processes_replace(struct probe_set *set, struct probe_kit *kit,
			      const struct tls_demand *demand)
{
	struct probe_set old = *set;
	size_t next = 0;

	set->processes = (typeof(set->processes)){};
	vector_each(process, &demand->processes)
		vector_append(&set->processes, probes_carry_over(&old, &next, kit, process));
	while (next < old.processes.count)
		probes_free(&old.processes.items[next++], kit);
	vector_free(&old.processes);
}

static bool check_is_due(const struct probe_set *set, const struct probes *probes)
{
	bool is_urgent = set->since_ns && probes->process.need >= TLS_NEED_FOR_LISTENER;

	if (!probes->process.tid || (!probes->process.need && !probes->links.count))
		return false;
	return !probes->checked_ns || !probes->is_surveyed ||
	       clock_now_ns() - probes->checked_ns >=
		       (is_urgent ? CHECK_GAP_NS : CHECK_GAP_IDLE_NS);
}

static void mode_set(struct probe_set *set, struct probe_kit *kit, enum tls_mode mode)
{
	if (mode == TLS_ANNOUNCE && set->mode != TLS_ANNOUNCE)
		probe_kit_begin_announcing(kit);
	else if (mode != TLS_ANNOUNCE && set->mode == TLS_ANNOUNCE)
		probe_kit_end_announcing(kit);
	set->mode = mode;
}

void probe_set_update(struct probe_set *set, struct probe_kit *kit, const struct tls_demand *demand)
{
	if (set->since_ns != demand->since_ns)
		vector_each(probes, &set->processes)
			probes_detach(probes, kit);
	mode_set(set, kit, demand->mode);
	set->since_ns = demand->since_ns;
	processes_replace(set, kit, demand);
	vector_each(probes, &set->processes)
		if (check_is_due(set, probes) && !kit->is_closing)
			probes_refresh(probes, &set->survey, kit);
}

/* A process keeps its probes when its need has passed, as its next connection may come soon. */
bool probe_set_wants(const struct probe_set *set, const struct probes *probes)
{
	return set->since_ns &&
	       (probes->process.need >= TLS_NEED_FOR_LISTENER || probes->read.count) &&
	       probes_are_missing(probes, set->mode);
}

bool probe_set_has_room(const struct probe_kit *kit, const struct probes *probes)
{
	return probes->read.count ||
	       probe_kit_has_room(kit, probes->process.need == TLS_NEED_FOR_CONNECTION);
}

bool probe_set_advance(struct probe_set *set, struct probe_kit *kit)
{
	struct probes *neediest = NULL;

	vector_each(probes, &set->processes)
		if ((!neediest || probes->process.need > neediest->process.need) &&
		    probe_set_has_room(kit, probes) && probe_set_wants(set, probes))
			neediest = probes;
	if (neediest)
		probes_attach(neediest, kit, set->mode);
	return neediest;
}

void probe_set_free(struct probe_set *set, struct probe_kit *kit)
{
	vector_each(probes, &set->processes)
		probes_free(probes, kit);
	mode_set(set, kit, TLS_OFF);
	vector_free(&set->processes);
	tls_survey_free(&set->survey);
}
