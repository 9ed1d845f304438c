// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Keeps the report's account of what was lost, and of what is in doubt. */
#include <string.h>

#include "drain/drain_private.h"

/* The target may be older than this drain, and its counters may hold an earlier drain's losses. */
void accounting_begin(struct drain *drain)
{
	target_take_losses(drain->target, drain->accounting.earlier_losses, NULL);
	drain->accounting.earlier_replies = target_count_replies(drain->target);
}

void accounting_count_losses(struct drain *drain)
{
	struct account *account = &drain->report.account;
	uint32_t counts[LOSS_KINDS];

	memcpy(counts, drain->accounting.earlier_losses, sizeof(counts));
	target_take_losses(drain->target, counts, &account->losses);
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		account->loss_counts[kind] = counts[kind] - drain->accounting.earlier_losses[kind];
}

/*
 * Whether a listener or a topmost process has gone since the last sample. That is all that shows
 * when the kubelet stops a container, since the pod's cgroup lives on.
 */
static bool part_has_gone(struct accounting *accounting, const struct target *target)
{
	const struct process_views *processes = &target_jobs(target)->processes;
	size_t listeners = target_count_listeners(target);
	bool has_gone = listeners < accounting->listeners;

	accounting->listeners = listeners;
	accounting->has_listened |= listeners > 0;
	for (size_t i = accounting->roots.count; i--;) {
		if (!process_view_find(processes, accounting->roots.items[i])) {
			vector_remove(&accounting->roots, &accounting->roots.items[i]);
			has_gone = true;
		}
	}
	/* Topmost processes that appear later are probes, or other commands run in the pod. */
	if (!accounting->has_sampled)
		vector_each(process, processes)
			if (!process->is_ignored && !process_view_find(processes, process->parent))
				vector_append(&accounting->roots, process->pid);
	accounting->has_sampled = true;
	return has_gone;
}

/* The packet programs see whether such work is answered. Other work may end unnoticed. */
static bool work_is_tracked_to_its_end(const struct found_work *work)
{
	return work->kind == WORK_HANDSHAKE ||
	       ((work->kind == WORK_RESPONSE || work->kind == WORK_TRANSACTION) &&
		work->is_exact) ||
	       ((work->kind == WORK_REQUEST || work->kind == WORK_QUEUED) && work->peer.port);
}

static struct works untracked_list(const struct snapshot *seen, const struct works *quiet)
{
	struct works works = {};

	for (size_t i = 0; i < seen->blocker_count; i++)
		if (!work_is_tracked_to_its_end(&seen->blockers[i]))
			works_add(&works, &seen->blockers[i]);
	for (size_t i = 0; i < seen->nonblocking_count; i++)
		works_add(&works, &seen->nonblocking[i]);
	vector_each(work, quiet)
		works_add(&works, work);
	return works;
}

/* Work that ends shortly before or after a part of the service exits may have been cut with it. */
static void vanished_note(struct accounting *accounting, struct account *account,
			  const struct snapshot *seen)
{
	struct works present = untracked_list(seen, &account->quiet);

	if (seen->taken_ns < accounting->teardown_until_ns)
		vector_each(work, &accounting->untracked)
			if (!works_contain(&present, work))
				works_add(&account->vanished, work);
	if (!present.count && seen->taken_ns < accounting->untracked_ns + TEARDOWN_NS)
		return;
	works_free(&accounting->untracked);
	accounting->untracked = present;
	accounting->untracked_ns = seen->taken_ns;
}

void accounting_note_sample(struct drain *drain)
{
	struct accounting *accounting = &drain->accounting;
	struct account *account = &drain->report.account;
	const struct target *target = drain->target;

	/* An incomplete sample may have missed a listener or a process. */
	if (!target_snapshot(target)->incomplete && part_has_gone(accounting, target)) {
		account->service_went = true;
		accounting->teardown_until_ns = target_snapshot(target)->taken_ns + TEARDOWN_NS;
	}
	account->quiet.count = 0;
	vector_each(work, &target_findings(target)->doubts)
		works_add(&account->quiet, work);
	if (!accounting->has_listened)
		jobs_list_doubts(target_jobs(target), &target_findings(target)->evidence,
				 &account->quiet);
	vanished_note(accounting, account, target_snapshot(target));
	accounting_count_losses(drain);
}

void accounting_note_exit(struct drain *drain)
{
	const struct snapshot *seen = target_snapshot(drain->target);
	struct account *account = &drain->report.account;

	if (!drain->report.signal) {
		account->service_went = true;
		vector_each(work, &drain->accounting.untracked)
			works_add(&account->vanished, work);
	}
	/* The kernel still sends what the service wrote, but the response may be incomplete. */
	target_sample(drain->target, clock_now_ns());
	for (size_t i = 0; i < seen->blocker_count; i++)
		if (seen->blockers[i].kind == WORK_RESPONSE)
			works_add(&account->vanished, &seen->blockers[i]);
}

/* A write is left out, as it was over before the sample. */
void accounting_doubt(struct drain *drain, const struct snapshot *seen)
{
	struct works *vanished = &drain->report.account.vanished;

	for (size_t i = 0; i < seen->blocker_count; i++)
		if (seen->blockers[i].kind != WORK_WRITE)
			works_add(vanished, &seen->blockers[i]);
	for (size_t i = 0; i < seen->nonblocking_count; i++)
		works_add(vanished, &seen->nonblocking[i]);
	vector_each(work, &target_findings(drain->target)->doubts)
		works_add(vanished, work);
}

void accounting_free(struct accounting *accounting)
{
	ids_free(&accounting->roots);
	works_free(&accounting->untracked);
}
