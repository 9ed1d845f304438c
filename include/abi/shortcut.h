/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the shortcut needs of a target's config, rules and counters. Those are in three hash maps,
 * and this is one element of an array, which costs no call to look up. The agent maps the array.
 */
#pragma once

#include <stdbool.h>

#include "abi/rules.h"

#define SHORTCUT_SLOT_BITS 10
#define SHORTCUT_SLOTS (1 << SHORTCUT_SLOT_BITS)
/* A target that finds this many slots taken does without the shortcut. */
#define SHORTCUT_PROBES 4

/* The programs that the shortcut hands packets to. */
enum packet_program { PACKET_PROGRAM_FOLLOW, PACKET_PROGRAM_EARLY, PACKET_PROGRAMS };

struct shortcut_rules {
	bool reads_requests; /* there is no --ignore-path or --ignore-agent to match */
	bool knows_checkers; /* false under --no-default-ignores */
	__u64 checker_keys[CHECKERS_MAX];
};

struct shortcut_slot {
	/* The kernel writes these. They add to those of struct target_counters. */
	__u64 active_ns;
	__u64 replies;

	__u64 target __attribute__((aligned(64))); /* 0 if the slot is free */
	bool is_open; /* the target is only being watched, and all its ports and peers alike */
	struct shortcut_rules rules;
};

_Static_assert(sizeof(struct shortcut_slot) == 256, "ABI");

/* Cgroup ids come in regular steps, which Fibonacci hashing spreads evenly. */
static inline __u32 shortcut_slot_index(__u64 target, __u32 probe)
{
	return ((target * 0x9e3779b97f4a7c15 >> (64 - SHORTCUT_SLOT_BITS)) + probe) %
	       SHORTCUT_SLOTS;
}

static inline struct shortcut_rules shortcut_rules_from(const struct rules *rules)
{
	struct shortcut_rules brief = {
		.reads_requests = !rules->paths.bits_used && !rules->agents.given_bits,
		.knows_checkers = rules->agents.bits_used,
	};

	__builtin_memcpy(brief.checker_keys, rules->checker_keys, sizeof(brief.checker_keys));
	return brief;
}
