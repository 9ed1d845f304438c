// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "tls/elf_private.h"

static struct extent extent_checked(struct elf *elf, uint64_t offset, uint64_t bytes)
{
	if (extent_holds((struct extent){ 0, elf->reader.file_bytes }, offset, bytes))
		return (struct extent){ offset, bytes };
	reader_reject(&elf->reader);
	return (struct extent){};
}

static bool segments_read(struct elf *elf)
{
	const Elf64_Ehdr *header = &elf->header;
	Elf64_Phdr each;

	if (header->e_phentsize != sizeof(each))
		return reader_reject(&elf->reader);
	for (unsigned int i = 0; i < header->e_phnum; i++) {
		if (!reader_copy(&elf->reader, header->e_phoff + i * sizeof(each), &each,
				 sizeof(each)))
			return false;
		if (each.p_type == PT_DYNAMIC)
			elf->dynamic = extent_checked(elf, each.p_offset, each.p_filesz);
		if (each.p_type != PT_LOAD || !each.p_filesz)
			continue;
		if (elf->segment_count == ELF_SEGMENTS_MAX)
			return reader_reject(&elf->reader);
		elf->segments[elf->segment_count++] = (struct segment){
			.extent = extent_checked(elf, each.p_offset, each.p_filesz),
			.address = each.p_vaddr,
			.flags = each.p_flags,
		};
	}
	return elf->segment_count || reader_reject(&elf->reader);
}

static bool section_read(struct elf *elf, unsigned int index, Elf64_Shdr *section)
{
	*section = (Elf64_Shdr){};
	if (index >= elf->header.e_shnum || elf->header.e_shentsize != sizeof(*section))
		return reader_reject(&elf->reader);
	return reader_copy(&elf->reader, elf->header.e_shoff + index * sizeof(*section), section,
			   sizeof(*section));
}

static struct extent section_extent(struct elf *elf, const Elf64_Shdr *section)
{
	if (section->sh_type == SHT_NOBITS)
		return (struct extent){};
	return extent_checked(elf, section->sh_offset, section->sh_size);
}

bool elf_read(struct elf *elf, uint16_t machine)
{
	Elf64_Ehdr *header = &elf->header;
	Elf64_Shdr names;

	if (!reader_copy(&elf->reader, 0, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return reader_reject(&elf->reader);
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    header->e_machine != machine)
		return false;
	if (segments_read(elf) && header->e_shnum && section_read(elf, header->e_shstrndx, &names))
		elf->section_names = section_extent(elf, &names);
	return !elf->reader.error;
}

struct extent elf_section(struct elf *elf, const char *name)
{
	size_t bytes = strlen(name) + 1;
	Elf64_Shdr each;

	for (unsigned int i = 1; i < elf->header.e_shnum && section_read(elf, i, &each); i++) {
		uint64_t offset = elf->section_names.offset + each.sh_name;
		const uint8_t *its_name;

		if (!extent_holds(elf->section_names, offset, bytes))
			continue;
		its_name = reader_view(&elf->reader, offset, bytes);
		if (its_name && !memcmp(its_name, name, bytes))
			return section_extent(elf, &each);
	}
	return (struct extent){};
}

static struct symbol_table symbols_of_type(struct elf *elf, uint32_t type)
{
	Elf64_Shdr each, names;

	for (unsigned int i = 1; i < elf->header.e_shnum && section_read(elf, i, &each); i++)
		if (each.sh_type == type && section_read(elf, each.sh_link, &names))
			return (struct symbol_table){ section_extent(elf, &each),
						      section_extent(elf, &names) };
	return (struct symbol_table){};
}

static uint64_t dynamic_value(struct elf *elf, int64_t tag)
{
	Elf64_Dyn each;

	for (struct extent rest = elf->dynamic; rest.bytes >= sizeof(each);
	     extent_skip(&rest, sizeof(each))) {
		if (!reader_copy(&elf->reader, rest.offset, &each, sizeof(each)) ||
		    each.d_tag == DT_NULL)
			break;
		if (each.d_tag == tag)
			return each.d_un.d_val;
	}
	return 0;
}

static struct extent dynamic_extent(struct elf *elf, int64_t tag, uint64_t bytes)
{
	uint64_t address = dynamic_value(elf, tag), offset;

	if (!address || !elf_offset_of(elf, address, bytes, 0, &offset))
		return (struct extent){};
	return (struct extent){ offset, bytes };
}

struct extent elf_relocations(struct elf *elf)
{
	return dynamic_extent(elf, DT_RELA, dynamic_value(elf, DT_RELASZ));
}

/* Only the section headers give the size of the symbol table. It ends where the next table begins.
 */
static uint64_t dynamic_symbol_bytes(struct elf *elf)
{
	static const int64_t tables[] = { DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_RELA };
	uint64_t start = dynamic_value(elf, DT_SYMTAB), bytes = 0;

	for (size_t i = 0; i < sizeof(tables) / sizeof(tables[0]); i++) {
		uint64_t next = dynamic_value(elf, tables[i]);

		if (next > start && (!bytes || next - start < bytes))
			bytes = next - start;
	}
	return bytes;
}

struct symbol_table elf_dynamic_symbols(struct elf *elf)
{
	if (elf->header.e_shnum)
		return symbols_of_type(elf, SHT_DYNSYM);
	return (struct symbol_table){ dynamic_extent(elf, DT_SYMTAB, dynamic_symbol_bytes(elf)),
				      dynamic_extent(elf, DT_STRTAB,
						     dynamic_value(elf, DT_STRSZ)) };
}

struct symbol_table elf_static_symbols(struct elf *elf)
{
	return symbols_of_type(elf, SHT_SYMTAB);
}

bool elf_offset_of(const struct elf *elf, uint64_t address, uint64_t bytes, uint32_t flags,
		   uint64_t *offset)
{
	for (unsigned int i = 0; i < elf->segment_count; i++) {
		const struct segment *each = &elf->segments[i];

		if ((each->flags & flags) == flags &&
		    extent_holds((struct extent){ each->address, each->extent.bytes }, address,
				 bytes)) {
			*offset = each->extent.offset + (address - each->address);
			return true;
		}
	}
	return false;
}

bool elf_address_of(const struct elf *elf, uint64_t offset, uint64_t *address)
{
	for (unsigned int i = 0; i < elf->segment_count; i++) {
		const struct segment *each = &elf->segments[i];

		if (extent_holds(each->extent, offset, 1)) {
			*address = each->address + (offset - each->extent.offset);
			return true;
		}
	}
	return false;
}
