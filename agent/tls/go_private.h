/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A Go program keeps a table of its functions for tracebacks, the pclntab, even when stripped. */
#pragma once

#include "tls/elf_private.h"

#define GO_RUNS_MAX 128

/* Offsets are in the file. */
struct go_table {
	uint64_t function_count;
	uint64_t text_address; /* what the functions' entries count from */
	size_t entry_bytes; /* 8 before Go 1.18, when an entry was an address */
	uint8_t pc_quantum;
	uint64_t names;
	uint64_t pc_values;
	uint64_t functions;
};

/* From `start`, and up to the next run's, the stack pointer is `depth` bytes below the entry's. */
struct go_run {
	uint32_t start;
	uint32_t depth;
};

struct go_function {
	uint64_t offset;
	uint32_t bytes;
	unsigned int run_count;
	struct go_run runs[GO_RUNS_MAX];
	uint8_t code[16 << 10];
};

/* Finds the table of Go 1.16 or later. */
bool go_table_find(struct go_table *table, struct elf *elf);

/* These two are in go_function.c. */
void go_function_name(const struct go_table *table, struct elf *elf, uint64_t index, char *name,
		      size_t size);
bool go_function_read(const struct go_table *table, struct elf *elf, uint64_t index,
		      struct go_function *function);

/* A function begins by checking its stack. If that must grow, the function starts over. */
struct go_stack_check {
	/* This instruction runs once a call, with the arguments and the stack as at the entry. */
	uint32_t end;
	uint32_t growth; /* where the check branches to */
};

/* What is known of the code that Go's compiler writes for one architecture. */
struct go_arch {
	bool (*stack_check_read)(const struct go_function *function, struct go_stack_check *check);
	/* Whether the code at `*at` returns. Moves `*at` over any padding before the instruction.
	 */
	bool (*return_find)(const struct go_function *function, uint32_t *at);
	/* Whether the instruction saves that argument register where the caller left room for it.
	 */
	bool (*is_spill)(const struct go_function *function, uint32_t at, uint32_t depth,
			 unsigned int argument);
};

extern const struct go_arch go_amd64, go_arm64;
