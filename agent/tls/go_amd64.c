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

/* Decodes from the entry, and must arrive just where the table says that the frame begins. */
static uint32_t stack_check_end(const struct go_function *f)
{
	uint32_t at = 0, end;

	if (STEP(f, &at, "\x4c\x8d\x64\x24", 1) ||
	    STEP(f, &at, "\x4c\x8d\xa4\x24", 4)) { /* lea N(%rsp), %r12 */
		if (!STEP(f, &at, "\x4d\x3b\x66\x10", 0)) /* cmp 16(%r14), %r12 */
			return 0;
	} else if (!STEP(f, &at, "\x49\x3b\x66\x10", 0)) { /* cmp 16(%r14), %rsp */
		return 0;
	}
	if (!STEP(f, &at, "\x0f\x86", 4) && !STEP(f, &at, "\x76", 1)) /* jbe */
		return 0;
	end = at;

	/* The frame begins with push %rbp from Go 1.21 on, and before that with a sub or an add. */
	if (!STEP(f, &at, "\x55", 0) && !STEP(f, &at, "\x48\x83\xec", 1) &&
	    !STEP(f, &at, "\x48\x81\xec", 4) && !STEP(f, &at, "\x48\x83\xc4\x80", 0))
		return 0;
	return at == f->runs[1].start ? end : 0;
}

static bool is_return(const struct go_function *function, uint32_t at)
{
	return STEP(function, &at, "\xc3", 0);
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

const struct go_arch go_amd64 = { stack_check_end, is_return, is_spill };
