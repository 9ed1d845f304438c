/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a drain lost, and what it could not tell. Each report ends with this. */
#pragma once

#include "policy/process_list.h"
#include "policy/snapshot.h"

struct account {
	struct works quiet; /* work that seemed idle at the latest sample, without proof */
	struct works vanished; /* jobs and sessions that may have gone with the service */
	struct losses losses; /* the first BLOCKERS_MAX lost requests */
	uint32_t loss_counts[LOSS_KINDS];
	bool service_went; /* all or part of the service exited before we sent a signal */
	bool was_brief; /* the timeout came before jobs had been watched for the settle time */
	bool is_partial; /* an earlier drain sent the signal, and its account has gone with it */
};

void account_free(struct account *account);

/* Whether account_lost() includes the losses of that kind. */
bool account_counts(const struct account *account, enum loss_kind kind);

/* Counts the requests that went unanswered, including those that the seal held back. */
uint32_t account_lost(const struct account *account);

/* Whether any lost request had reached the service. */
bool account_has_cut_work(const struct account *account);

/* Adds the lost requests that had reached the service to `seen`, unless it lists them already. */
void account_list_cut(const struct account *account, struct snapshot *seen);

/*
 * Lists what account_list_cut() leaves out: requests that were held back or may need no reply, and
 * work that seemed idle or vanished.
 */
struct works account_list_uncut(const struct account *account);

/*
 * Lists everything that is not known to have ended well: what was in flight at the last sample or
 * went unanswered, what was not waited for, and what only seemed idle. If the list is empty, the
 * drain is certain.
 */
struct works account_doubts(const struct account *account, const struct snapshot *seen,
			    const struct process_list *killed);

void works_free(struct works *works);

bool works_contain(const struct works *works, const struct found_work *work);

/* Does nothing if the work is at rest or listed already, or if the list is at BLOCKERS_MAX. */
void works_add(struct works *works, const struct found_work *work);
