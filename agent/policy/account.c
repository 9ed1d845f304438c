// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/account.h"

#include <stdio.h>
#include <string.h>

#include "base/auto.h"

void account_free(struct account *account)
{
	works_free(&account->quiet);
	works_free(&account->vanished);
	vector_free(&account->losses);
}

void works_free(struct works *works)
{
	vector_free(works);
}

/* The kind and the age are left out, as they can differ between two reports of one thing. */
static bool works_are_same(const struct found_work *left, const struct found_work *right)
{
	return !memcmp(&left->peer, &right->peer, sizeof(left->peer)) &&
	       !memcmp(&left->local, &right->local, sizeof(left->local)) &&
	       (left->peer.port ||
		(left->pid == right->pid && !strncmp(left->name, right->name, sizeof(left->name))));
}

static bool work_is_listed(const struct found_work *works, size_t count,
			   const struct found_work *work)
{
	for (size_t i = 0; i < count; i++)
		if (works_are_same(&works[i], work))
			return true;
	return false;
}

bool works_contain(const struct works *works, const struct found_work *work)
{
	return work_is_listed(works->items, works->count, work);
}

void works_add(struct works *works, const struct found_work *work)
{
	if (!work->is_harmless && works->count < BLOCKERS_MAX && !works_contain(works, work))
		vector_append(works, *work);
}

/* A running service may well close a connection whose last message needs no reply. */
static bool loss_is_cut(const struct account *account, enum loss_kind kind)
{
	return kind == LOSS_CUT || (kind == LOSS_GUESSED && account->service_went);
}

bool account_counts(const struct account *account, enum loss_kind kind)
{
	return kind == LOSS_HELD_BACK || loss_is_cut(account, kind);
}

uint32_t account_lost(const struct account *account)
{
	uint32_t lost = 0;

	for (int kind = 0; kind < LOSS_KINDS; kind++)
		if (account_counts(account, kind))
			lost += account->loss_counts[kind];
	return lost;
}

bool account_has_cut_work(const struct account *account)
{
	return account_lost(account) > account->loss_counts[LOSS_HELD_BACK];
}

/* The reply to a request may have begun between the last sample and the close. */
static void reply_note(struct snapshot *seen, const struct found_work *reply)
{
	for (size_t i = 0; i < seen->blocker_count; i++) {
		struct found_work *work = &seen->blockers[i];

		if (work->kind != WORK_REQUEST || !works_are_same(work, reply))
			continue;
		seen->counts.work[WORK_REQUEST] -= work->count;
		seen->counts.work[WORK_RESPONSE] += reply->count;
		*work = *reply;
	}
}

void account_list_cut(const struct account *account, struct snapshot *seen)
{
	vector_each(loss, &account->losses) {
		if (!loss_is_cut(account, loss->kind))
			continue;
		if (loss->work.kind == WORK_RESPONSE)
			reply_note(seen, &loss->work);
		if (seen->blocker_count < BLOCKERS_MAX &&
		    !work_is_listed(seen->blockers, seen->blocker_count, &loss->work))
			snapshot_count(seen, &loss->work);
	}
}

static void unverified_add(struct works *works, const char *text)
{
	struct found_work work = { .kind = WORK_UNVERIFIED, .count = 1 };

	snprintf(work.name, sizeof(work.name), "%s", text);
	works_add(works, &work);
}

struct works account_list_uncut(const struct account *account)
{
	struct works uncut = {};

	vector_each(loss, &account->losses)
		if (!loss_is_cut(account, loss->kind))
			works_add(&uncut, &loss->work);
	vector_each(work, &account->quiet)
		works_add(&uncut, work);
	vector_each(work, &account->vanished)
		works_add(&uncut, work);
	if (account->was_brief)
		unverified_add(&uncut, "a job that there was no time to see");
	if (account->is_partial)
		unverified_add(&uncut, "what the earlier drain saw at its signal");
	return uncut;
}

static void killed_add(struct works *works, const struct process *process)
{
	struct found_work work = {
		.kind = WORK_CHILD, .count = 1, .pid = process->pid, .name = "was killed"
	};

	memcpy(work.comm, process->comm, strnlen(process->comm, sizeof(work.comm)));
	works_add(works, &work);
}

struct works account_doubts(const struct account *account, const struct snapshot *seen,
			    const struct process_list *killed)
{
	AUTO(works_free) struct works uncut = account_list_uncut(account);
	struct works doubts = {};

	if (seen->incomplete)
		unverified_add(&doubts, seen->incomplete);
	for (size_t i = 0; i < seen->blocker_count; i++)
		works_add(&doubts, &seen->blockers[i]);
	vector_each(loss, &account->losses)
		if (loss_is_cut(account, loss->kind))
			works_add(&doubts, &loss->work);
	if (account_lost(account) && !account->losses.count)
		unverified_add(&doubts, "requests that there was no memory to name");
	for (size_t i = 0; i < seen->nonblocking_count; i++)
		works_add(&doubts, &seen->nonblocking[i]);
	vector_each(work, &uncut)
		works_add(&doubts, work);
	vector_each(process, killed)
		killed_add(&doubts, process);
	return doubts;
}
