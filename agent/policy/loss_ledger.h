/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A drain and the audit may both report one loss, in either order. The ledger counts it once. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/text.h"

struct loss_claim {
	struct string cgroup;
	bool is_of_a_drain;
	uint64_t began_ns;
	uint64_t ended_ns;
	uint64_t lost;
};

/* The latest claims, with what no claim from the other side has yet repeated. */
struct loss_ledger VECTOR(struct loss_claim);

/* Returns how many of the claim's losses are new. */
uint64_t loss_ledger_add(struct loss_ledger *ledger, struct loss_claim claim);
