/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where C and Go keep a function's arguments and result. */
#pragma once

#include "source/platform.h"

struct registers {
	__u64 c[5]; /* the first arguments of a C function */
	__u64 go[3]; /* those of a Go function; a slice takes three words */
	__u64 result;
	__u64 pc;
	__u64 stack;
	__u64 goroutine;
};

#if defined(__TARGET_ARCH_x86)

/* A return takes its address off the stack. */
#define RETURN_POPS_BYTES 8

static __always_inline struct registers registers_of(const struct pt_regs *regs)
{
	return (struct registers){
		.c = { regs->di, regs->si, regs->dx, regs->cx, regs->r8 },
		.go = { regs->ax, regs->bx, regs->cx },
		.result = regs->ax,
		.pc = regs->ip,
		.stack = regs->sp,
		.goroutine = regs->r14,
	};
}

#elif defined(__TARGET_ARCH_arm64)

#define RETURN_POPS_BYTES 0

static __always_inline struct registers registers_of(const source_t *regs)
{
	const __u64 *x = regs->regs;

	return (struct registers){
		.c = { x[0], x[1], x[2], x[3], x[4] },
		.go = { x[0], x[1], x[2] },
		.result = x[0],
		.pc = regs->pc,
		.stack = regs->sp,
		.goroutine = x[28],
	};
}

#endif
