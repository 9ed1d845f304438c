/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The kernel side of a consumer gate: a slot in the packet program, and the state of each
 * connection to a broker.
 */
#pragma once

#include "observe/target.h"

/*
 * Tracks the target, and closes a gate on the brokers in `rules`. If there are none, the gate finds
 * workers, and at first only watches them. The slot is kernel memory.
 */
int consumer_slot_claim(struct consumer_slot **claimed, struct target *target,
			const struct rules *rules);

/* Opens the gate, and forgets its connections. */
void consumer_slot_release(struct target *target, struct consumer_slot *slot);

/* Makes this the slot whose connections each sample reads. Earlier samples then go stale. */
void consumer_slot_select(struct target *target, const struct consumer_slot *slot);
void consumer_slot_forget(const struct target *target, const struct consumer_slot *slot,
			  uint64_t cookie);
