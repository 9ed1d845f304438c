// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds the pclntab, and the runtime's moduledata, which says where the code is. */
#include <string.h>

#include "tls/go_private.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The words of a moduledata that matter here. They have kept their places since Go 1.16. */
enum { MODULE_TABLE = 0, MODULE_NAMES = 1, MODULE_MIN_PC = 20, MODULE_TEXT = 22, MODULE_WORDS };

struct header {
	uint32_t magic;
	uint16_t zero;
	uint8_t pc_quantum;
	uint8_t pointer_bytes;
	uint64_t function_count;
	uint64_t file_count;
	uint64_t words[6];
};

/* The offsets of the table's parts end the header. Go 1.18 put a word before them. */
enum { PART_NAMES, PART_UNITS, PART_FILES, PART_PC_VALUES, PART_FUNCTIONS, PARTS };

static uint8_t pc_quantum(const struct elf *elf)
{
	return elf->header.e_machine == EM_AARCH64 ? 4 : 1;
}

static bool header_read(struct go_table *table, struct elf *elf, uint64_t offset)
{
	uint64_t room = elf->reader.file_bytes - offset;
	const uint64_t *parts;
	struct header header;

	if (room < sizeof(header) || !reader_copy(&elf->reader, offset, &header, sizeof(header)))
		return false;
	if (header.magic != MAGIC_1_16 && header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20)
		return false;
	parts = header.words + (header.magic != MAGIC_1_16);
	for (int i = 0; i < PARTS; i++)
		if (parts[i] >= room || parts[i] <= (i ? parts[i - 1] : 0))
			return false;
	*table = (struct go_table){
		.function_count = header.function_count,
		.entry_bytes = header.magic == MAGIC_1_16 ? 8 : 4,
		.pc_quantum = pc_quantum(elf),
		.names = offset + parts[PART_NAMES],
		.pc_values = offset + parts[PART_PC_VALUES],
		.functions = offset + parts[PART_FUNCTIONS],
	};
	return header.function_count && header.function_count < (room - parts[PART_FUNCTIONS]) / 8;
}

/* Some linkers leave a pointer zero in the file, and give its value only in a relocation. */
static void relocations_apply(struct elf *elf, uint64_t address, uint64_t words[MODULE_WORDS])
{
	Elf64_Rela each;

	for (struct extent rest = elf_relocations(elf);
	     rest.bytes >= sizeof(each) &&
	     reader_copy(&elf->reader, rest.offset, &each, sizeof(each));
	     extent_skip(&rest, sizeof(each)))
		if (each.r_offset - address < MODULE_WORDS * sizeof(*words))
			words[(each.r_offset - address) / sizeof(*words)] = each.r_addend;
}

/* A program may embed another, table and all. Only its own table has a moduledata that fits. */
static bool module_accept(struct go_table *table, struct elf *elf,
			  const uint64_t words[MODULE_WORDS])
{
	uint64_t names, text;

	if (!elf_offset_of(elf, words[MODULE_NAMES], 1, 0, &names) || names != table->names ||
	    !elf_offset_of(elf, words[MODULE_TEXT], 1, PF_X, &text))
		return false;
	table->text_address = table->entry_bytes == 8 ? 0 : words[MODULE_TEXT];
	return words[MODULE_MIN_PC] ==
	       table->text_address +
		       reader_number(&elf->reader, table->functions, table->entry_bytes);
}

/* A moduledata begins with the address of the table. */
static bool module_search(struct go_table *table, struct elf *elf, uint64_t address,
			  struct extent rest)
{
	uint64_t words[MODULE_WORDS], found;

	while (reader_find_word(&elf->reader, &rest, address, UINT64_MAX, &found))
		if (rest.bytes >= sizeof(words) - sizeof(*words) &&
		    reader_copy(&elf->reader, found, words, sizeof(words)) &&
		    module_accept(table, elf, words))
			return true;
	return false;
}

static bool module_search_relocations(struct go_table *table, struct elf *elf, uint64_t address)
{
	struct extent all = elf_relocations(elf), rest = all;
	uint64_t found;

	while (reader_find_word(&elf->reader, &rest, address, UINT64_MAX, &found)) {
		uint64_t words[MODULE_WORDS] = {}, entry = found - offsetof(Elf64_Rela, r_addend);

		if ((found - all.offset) % sizeof(Elf64_Rela) != offsetof(Elf64_Rela, r_addend))
			continue;
		relocations_apply(elf, reader_number(&elf->reader, entry, sizeof(uint64_t)), words);
		if (module_accept(table, elf, words))
			return true;
	}
	return false;
}

/* The header has a word for the start of the code too, but Go 1.26 leaves it zero. */
static bool module_find(struct go_table *table, struct elf *elf, uint64_t table_offset)
{
	uint64_t address;

	if (!elf_address_of(elf, table_offset, &address))
		return false;
	if (module_search(table, elf, address, elf_section(elf, ".go.module")) ||
	    module_search(table, elf, address, elf_section(elf, ".noptrdata")))
		return true;
	for (unsigned int i = elf->segment_count; !elf->header.e_shnum && i--;)
		if (elf->segments[i].flags & PF_W &&
		    module_search(table, elf, address, elf->segments[i].extent))
			return true;
	return module_search_relocations(table, elf, address);
}

static bool table_search(struct go_table *table, struct elf *elf, struct extent rest)
{
	/* The header's first word, less the low bits of the magic, which differ by version. */
	uint64_t word = MAGIC_1_18 | (uint64_t)pc_quantum(elf) << 48 | (uint64_t)sizeof(word) << 56;
	uint64_t found;

	while (reader_find_word(&elf->reader, &rest, word, ~0xfULL, &found))
		if (header_read(table, elf, found) && module_find(table, elf, found))
			return true;
	return false;
}

bool go_table_find(struct go_table *table, struct elf *elf)
{
	/* In a position-independent program, an external linker merges the second into the third.
	 */
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };

	for (size_t i = 0; i < sizeof(sections) / sizeof(sections[0]); i++)
		if (table_search(table, elf, elf_section(elf, sections[i])))
			return true;
	for (unsigned int i = elf->segment_count; !elf->header.e_shnum && i--;)
		if (table_search(table, elf, elf->segments[i].extent))
			return true;
	return false;
}
