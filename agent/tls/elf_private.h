/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The layout of a 64-bit little-endian ELF file. Every extent given out lies inside the file. */
#pragma once

#include <elf.h>

#include "tls/reader_private.h"

#define ELF_SEGMENTS_MAX 32

struct segment {
	struct extent extent;
	uint64_t address;
	uint32_t flags;
};

struct elf {
	struct reader reader;
	Elf64_Ehdr header;
	struct segment segments[ELF_SEGMENTS_MAX]; /* those that are loaded */
	unsigned int segment_count;
	struct extent dynamic;
	struct extent section_names;
};

struct symbol_table {
	struct extent symbols;
	struct extent names;
};

/* Reads the headers through `elf->reader`. Returns false for a file of another machine, too. */
bool elf_read(struct elf *elf, uint16_t machine);

/* Each of these is empty if the file has no such thing. */
struct extent elf_section(struct elf *elf, const char *name);
struct extent elf_relocations(struct elf *elf);
struct symbol_table elf_dynamic_symbols(struct elf *elf);
struct symbol_table elf_static_symbols(struct elf *elf);

/* Finds where in the file these bytes are loaded from. Their segment must have all of `flags`. */
bool elf_offset_of(const struct elf *elf, uint64_t address, uint64_t bytes, uint32_t flags,
		   uint64_t *offset);
bool elf_address_of(const struct elf *elf, uint64_t offset, uint64_t *address);
