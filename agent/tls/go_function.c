// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads one function out of the pclntab: its name, its code, and how deep its stack is at each pc.
 */
#include "tls/go_private.h"

/* The 32-bit fields that follow the entry in the runtime's struct _func. */
enum { FIELD_NAME, FIELD_ARGUMENTS, FIELD_DEFER_RETURN, FIELD_PCSP };

#define DEPTH_MAX 4096

/* The table begins with a pair for each function: its entry, and the offset of its struct _func. */
static uint64_t pair_read(const struct go_table *table, struct elf *elf, uint64_t index, int half)
{
	return reader_number(&elf->reader,
			     table->functions + (2 * index + half) * table->entry_bytes,
			     table->entry_bytes);
}

static uint32_t field_read(const struct go_table *table, struct elf *elf, uint64_t index,
			   size_t field)
{
	uint64_t fields = table->functions + pair_read(table, elf, index, 1) + table->entry_bytes;

	return reader_number(&elf->reader, fields + field * sizeof(uint32_t), sizeof(uint32_t));
}

void go_function_name(const struct go_table *table, struct elf *elf, uint64_t index, char *name,
		      size_t size)
{
	reader_string(&elf->reader, table->names + field_read(table, elf, index, FIELD_NAME), name,
		      size);
}

static uint32_t varint_read(struct reader *reader, uint64_t *offset)
{
	uint32_t value = 0;

	for (int shift = 0; shift < 32; shift += 7) {
		uint32_t byte = reader_number(reader, (*offset)++, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	return reader_reject(reader);
}

/* The pcsp table has pairs of varints: a change of depth in zigzag form, and how long it holds. */
static bool runs_read(const struct go_table *table, struct reader *reader, uint64_t offset,
		      uint32_t room, struct go_function *function)
{
	uint32_t depth = -1, change;

	function->bytes = 0;
	function->run_count = 0;
	while ((change = varint_read(reader, &offset))) {
		uint64_t bytes = (uint64_t)varint_read(reader, &offset) * table->pc_quantum;

		depth += change & 1 ? ~(change >> 1) : change >> 1;
		if (function->run_count == GO_RUNS_MAX || depth > DEPTH_MAX || !bytes ||
		    bytes > room - function->bytes)
			return false;
		function->runs[function->run_count++] = (struct go_run){ function->bytes, depth };
		function->bytes += bytes;
	}
	return function->run_count > 1 && !function->runs[0].depth;
}

bool go_function_read(const struct go_table *table, struct elf *elf, uint64_t index,
		      struct go_function *function)
{
	uint64_t entry, room;
	uint32_t pcsp;

	if (index >= table->function_count)
		return false;
	entry = pair_read(table, elf, index, 0);
	room = pair_read(table, elf, index + 1, 0) - entry;
	pcsp = field_read(table, elf, index, FIELD_PCSP);
	return pcsp && room <= sizeof(function->code) &&
	       runs_read(table, &elf->reader, table->pc_values + pcsp, room, function) &&
	       elf_offset_of(elf, table->text_address + entry, function->bytes, PF_X,
			     &function->offset) &&
	       function->offset % table->pc_quantum == 0 &&
	       reader_copy(&elf->reader, function->offset, function->code, function->bytes);
}
