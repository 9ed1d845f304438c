// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/evaluation.h"

#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

/* A process that is older than this is probably a part of the service, and not one of its jobs. */
#define TRANSIENT_AGE_MAX_NS (600 * SECOND_NS)

#define DISMISSED_MAX 64

bool process_is_young(const struct evaluation *evaluation, const struct process_view *view)
{
	return view->start_ns + TRANSIENT_AGE_MAX_NS >= evaluation->now_ns;
}

bool thread_is_ignored(const struct evaluation *evaluation, const struct found_thread *thread)
{
	const struct process_view *process = process_view_find(&evaluation->processes, thread->pid);

	return !process || process->is_ignored ||
	       rules_ignore_comm(evaluation->jobs->rule.rules, thread->comm);
}

static struct process_view process_view_of(const struct evaluation *evaluation,
					   const struct found_thread *leader)
{
	struct process_view view = {
		.pid = leader->pid,
		.parent = leader->parent,
		.start_ns = leader->start_ns,
		.stdio = { leader->stdio[0], leader->stdio[1] },
		.is_ignored = ids_contain(&evaluation->jobs->bystanders, leader->pid) ||
			      rules_ignore_comm(evaluation->jobs->rule.rules, leader->comm),
		.serves = ids_contain(&evaluation->evidence->servers, leader->pid),
		.has_executed = leader->has_executed,
		.is_exiting = leader->is_exiting,
		.is_accounted_for = leader->is_exiting,
	};

	memcpy(view.comm, leader->comm, sizeof(view.comm));
	return view;
}

void evaluation_list_processes(struct evaluation *evaluation)
{
	struct process_views *views = &evaluation->processes;

	vector_each(thread, &evaluation->evidence->threads)
		if (thread->tid == thread->pid)
			vector_append(views, process_view_of(evaluation, thread));
	process_views_sort(views);

	vector_each(view, views) {
		struct process_view *parent = process_view_find(views, view->parent);

		if (parent && !view->is_accounted_for)
			parent->has_child = true;
	}
	vector_each(thread, &evaluation->evidence->threads) {
		struct process_view *view = process_view_find(views, thread->pid);

		if (!thread_is_ignored(evaluation, thread)) {
			view->cpu_ns += thread->cpu_ns;
			view->threads++;
			view->awaits_child |=
				thread->syscall == SYS_wait4 || thread->syscall == SYS_waitid;
		}
	}
}

uint64_t allowance_end_ns(const struct evaluation *evaluation)
{
	const struct jobs *jobs = evaluation->jobs;

	return time_after(MAX(jobs->worked_ns, jobs->rule.asked_ns), jobs->rule.max_sleep_ns);
}

struct found_work work_of(enum work_kind kind, __u32 pid, const char *comm, uint64_t age_ns,
			  const char *detail)
{
	struct found_work work = { .kind = kind, .count = 1, .pid = pid, .age_ns = age_ns };

	memcpy(work.comm, comm, strnlen(comm, sizeof(work.comm)));
	memcpy(work.name, detail, strnlen(detail, sizeof(work.name)));
	return work;
}

static bool work_is_upkeep(const struct evaluation *evaluation, const struct found_work *work)
{
	return evaluation->is_all_upkeep && work->kind != WORK_TRANSACTION;
}

void evaluation_note(struct evaluation *evaluation, const struct found_work *work, bool holds)
{
	if (holds && !work_is_upkeep(evaluation, work))
		snapshot_count(evaluation->seen, work);
	else
		snapshot_add_nonblocking(evaluation->seen, work);
}

void evaluation_note_step(struct evaluation *evaluation, const struct found_work *work)
{
	if (!work_is_upkeep(evaluation, work)) {
		evaluation->jobs->worked_ns = evaluation->now_ns;
		evaluation->jobs->last_step = *work;
	}
	evaluation_note(evaluation, work, true);
}

void evaluation_dismiss(const struct evaluation *evaluation, const struct found_work *work,
			const char *reason)
{
	struct jobs *jobs = evaluation->jobs;

	if (jobs->keeps_dismissed && jobs->dismissed.count < DISMISSED_MAX)
		vector_append(&jobs->dismissed, ((struct dismissed){ *work, reason }));
}
