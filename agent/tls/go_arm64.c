// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The few AArch64 instructions of a Go function that must be recognised. */
#include <string.h>

#include "tls/go_private.h"

#define RET 0xd65f03c0
#define LOAD_STACK_GUARD 0xf9400b80 /* ldr xN, [x28, #16] */
#define BRANCH_IF_LOWER_OR_SAME 0x54000009
#define STORE_TO_STACK 0xf90003e0 /* str xN, [sp, #offset] */
#define STORE_PAIR_TO_STACK 0xa90003e0 /* stp xN, xM, [sp, #offset] */
#define REGISTER_MASK 0x1f
#define DISTANCE_MASK 0xffffe0

static uint32_t instruction_at(const struct go_function *function, uint32_t at)
{
	uint32_t instruction = 0;

	if (at % sizeof(instruction) == 0 && at + sizeof(instruction) <= function->bytes)
		memcpy(&instruction, function->code + at, sizeof(instruction));
	return instruction;
}

static bool stack_check_read(const struct go_function *function, struct go_stack_check *check)
{
	if ((instruction_at(function, 0) & ~REGISTER_MASK) != LOAD_STACK_GUARD)
		return false;
	for (uint32_t at = 4; at + 4 < function->runs[1].start; at += 4) {
		uint32_t instruction = instruction_at(function, at);

		if ((instruction & ~DISTANCE_MASK) != BRANCH_IF_LOWER_OR_SAME)
			continue;
		check->end = at + 4;
		check->growth = at + 4 * ((instruction & DISTANCE_MASK) >> 5);
		return true;
	}
	return false;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): only x86-64 has padding to move over. */
static bool return_find(const struct go_function *function, uint32_t *at)
{
	return instruction_at(function, *at) == RET;
}

/* Argument N is in xN. Newer compilers store two neighbours with one instruction. */
static bool is_spill(const struct go_function *function, uint32_t at, uint32_t depth,
		     unsigned int argument)
{
	uint32_t instruction = instruction_at(function, at), slot = depth / 8 + 1 + argument;

	if (instruction == (STORE_TO_STACK | slot << 10 | argument))
		return true;
	return slot < 64 && ((instruction & ~(REGISTER_MASK << 10)) ==
				     (STORE_PAIR_TO_STACK | slot << 15 | argument) ||
			     (instruction & ~REGISTER_MASK) ==
				     (STORE_PAIR_TO_STACK | (slot - 1) << 15 | argument << 10));
}

const struct go_arch go_arm64 = { stack_check_read, return_find, is_spill };
