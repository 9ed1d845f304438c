/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Explains, for --verbose, what each sample has found that the one before had not. */
#pragma once

#include "abi/reason.h"
#include "base/topics.h"

struct observer;
struct target;

struct named_conn {
	struct explained_key key;
	struct explained_conn conn;
};

struct explainer {
	struct topics topics;
	bool is_on; /* for the latest sample */
	struct VECTOR(struct named_conn) conns; /* those that the latest sample has named */
	uint32_t totals_said[CONN_REASONS];
	uint64_t totals_due_ns;
};

/* These are for the targets of the sample under way. The first comes before the scan. */
void explainers_prepare(struct observer *observer);
void explainers_tell(struct observer *observer);

void explainer_stop(struct target *target);
