// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The few x86-64 instructions of a Go function that must be recognised. */
#include <string.h>

#include "tls/go_private.h"

/* Steps over an instruction that begins with `opcode`, and has that many bytes of operand. */
#define STEP(function, at, opcode, operand_bytes) \
	step(function, at, opcode, sizeof(opcode) - 1, operand_bytes)

static bool step(const struct go_function *function, uint32_t *at, const char *opcode, size_t bytes,
		 size_t operand_bytes)
{
	if (*at + bytes + operand_bytes > function->bytes ||
	    memcmp(function->code + *at, opcode, bytes) != 0)
		return false;
	*at += bytes + operand_bytes;
	return true;
}

static bool guard_comparison_step(const struct go_function *function, uint32_t *at)
{
	/* A large frame has lea N(%rsp), %r12 and cmp 16(%r14), %r12. A small one compares %rsp. */
	if (STEP(function, at, "\x4c\x8d\x64\x24", 1) || STEP(function, at, "\x4c\x8d\xa4\x24", 4))
		return STEP(function, at, "\x4d\x3b\x66\x10", 0);
	return STEP(function, at, "\x49\x3b\x66\x10", 0);
}

/* The frame begins with push %rbp from Go 1.21 on, and before that with a sub or an add. */
static bool frame_step(const struct go_function *function, uint32_t *at)
{
	return STEP(function, at, "\x55", 0) || STEP(function, at, "\x48\x83\xec", 1) ||
	       STEP(function, at, "\x48\x81\xec", 4) || STEP(function, at, "\x48\x83\xc4\x80", 0);
}

/* Decodes from the entry, and must arrive just where the table says that the stack deepens. */
static bool stack_check_read(const struct go_function *function, struct go_stack_check *check)
{
	uint32_t at = 0, distance;

	if (!guard_comparison_step(function, &at))
		return false;
	/* The jbe has a long form and a short one. */
	if (STEP(function, &at, "\x0f\x86", sizeof(distance)))
		memcpy(&distance, function->code + at - sizeof(distance), sizeof(distance));
	else if (STEP(function, &at, "\x76", 1))
		distance = function->code[at - 1];
	else
		return false;
	*check = (struct go_stack_check){ .end = at, .growth = at + distance };
	return frame_step(function, &at) && at == function->runs[1].start;
}

/* The assembler puts a nop before a ret that would end on a multiple of 32 bytes. */
static bool return_find(const struct go_function *function, uint32_t *at)
{
	STEP(function, at, "\x90", 0);
	return *at < function->bytes && function->code[*at] == 0xc3;
}

/* mov %rax or %rbx, N(%rsp) */
static bool is_spill(const struct go_function *function, uint32_t at, uint32_t depth,
		     unsigned int argument)
{
	uint32_t slot = depth + 8 + 8 * argument;
	bool is_near = slot < 0x80;
	uint8_t modrm = (is_near ? 0x44 : 0x84) | (argument ? 3 : 0) << 3;
	const uint8_t expected[] = { 0x48, 0x89, modrm, 0x24, slot, slot >> 8, 0, 0 };

	return step(function, &at, (const char *)expected, is_near ? 5 : 8, 0);
}

const struct go_arch go_amd64 = { stack_check_read, return_find, is_spill };
