// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/loss_ledger.h"

#include <sys/param.h>

#define CLAIMS_MAX 256

static bool claims_overlap(const struct loss_claim *left, const struct loss_claim *right)
{
	return left->is_of_a_drain != right->is_of_a_drain && left->began_ns <= right->ended_ns &&
	       right->began_ns <= left->ended_ns &&
	       paths_overlap(left->cgroup.text, right->cgroup.text);
}

static void ledger_drop_oldest(struct loss_ledger *ledger)
{
	struct loss_claim *oldest = ledger->items;

	vector_each(each, ledger)
		if (each->ended_ns < oldest->ended_ns)
			oldest = each;
	vector_remove(ledger, oldest);
}

uint64_t loss_ledger_add(struct loss_ledger *ledger, struct loss_claim claim)
{
	for (size_t i = ledger->count; i--;) {
		struct loss_claim *known = &ledger->items[i];
		uint64_t shared = claims_overlap(known, &claim) ? MIN(known->lost, claim.lost) : 0;

		claim.lost -= shared;
		known->lost -= shared;
		if (!known->lost)
			vector_remove(ledger, known);
	}
	if (claim.lost && ledger->count == CLAIMS_MAX)
		ledger_drop_oldest(ledger);
	if (claim.lost)
		vector_append(ledger, claim);
	return claim.lost;
}
