/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Builds small ELF files with a TLS library's symbols or Go's tables, for tests and the fuzzer. */
#pragma once

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "base/auto.h"
#include "tls/library_private.h"

enum {
	SECTION_SYMBOLS = 1,
	SECTION_NAMES,
	SECTION_CONSTANTS,
	SECTION_TABLE,
	SECTION_BUILD_INFO,
	SECTION_MODULE,
	SECTION_SECTION_NAMES,
	SECTIONS
};
enum { GO_READ, GO_WRITE, GO_SEAL, GO_OTHER, GO_FUNCTIONS };

#define FUNCTION_BYTES 64

/* The file itself. It has three segments, each loaded at its own distance from its offset. */
struct sample {
	Elf64_Ehdr header;
	Elf64_Phdr segments[4];
	Elf64_Sym symbols[12];
	char names[384];
	Elf64_Rela relocations[4];
	char constants[128];
	struct go_sample {
		uint64_t header[9];
		char names[160];
		uint8_t pc_values[GO_FUNCTIONS][16];
		uint8_t functions[256];
	} table;

	uint8_t code[8][FUNCTION_BYTES];

	Elf64_Dyn dynamic[6];
	char build_info[64];
	uint64_t module[24];

	char section_names[96];
	Elf64_Shdr sections[SECTIONS];
};

#define AT(member) offsetof(struct sample, member)
#define BYTES(member) sizeof(((struct sample *)0)->member)
#define CODE_AT(function) (AT(code) + (function)*FUNCTION_BYTES)
#define PUT(to, literal) memcpy(to, literal, sizeof(literal) - 1)

static inline uint64_t address_of(uint64_t offset)
{
	return offset + (offset < AT(code) ? 0x400000 : offset < AT(dynamic) ? 0x500000 : 0x600000);
}

/* Returns the string's offset in a table that begins with an empty one. */
static inline uint32_t string_add(char *table, const char *text)
{
	uint32_t at = 1;

	while (table[at])
		at += strlen(table + at) + 1;
	strcpy(table + at, text);
	return at;
}

static inline Elf64_Phdr segment_of(uint32_t type, uint32_t flags, uint64_t start, uint64_t end)
{
	return (Elf64_Phdr){ .p_type = type,
			     .p_flags = flags,
			     .p_offset = start,
			     .p_vaddr = address_of(start),
			     .p_filesz = end - start };
}

static inline void section_set(struct sample *s, int index, const char *name, uint64_t offset,
			       uint64_t bytes)
{
	s->sections[index] = (Elf64_Shdr){ .sh_name = string_add(s->section_names, name),
					   .sh_type = SHT_PROGBITS,
					   .sh_offset = offset,
					   .sh_size = bytes };
}

static inline void sample_init(struct sample *s, uint16_t machine)
{
	*s = (struct sample){
		.header = {
			.e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB },
			.e_machine = machine,
			.e_phoff = AT(segments),
			.e_phentsize = sizeof(Elf64_Phdr),
			.e_phnum = ARRAY_SIZE(s->segments),
			.e_shoff = AT(sections),
			.e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = SECTIONS,
			.e_shstrndx = SECTION_SECTION_NAMES,
		},
		.segments = {
			segment_of(PT_LOAD, PF_R, 0, AT(code)),
			segment_of(PT_LOAD, PF_R | PF_X, AT(code), AT(dynamic)),
			segment_of(PT_LOAD, PF_R | PF_W, AT(dynamic), AT(section_names)),
			segment_of(PT_DYNAMIC, PF_R, AT(dynamic), AT(build_info)),
		},
		.dynamic = {
			{ DT_SYMTAB, { address_of(AT(symbols)) } },
			{ DT_STRTAB, { address_of(AT(names)) } },
			{ DT_STRSZ, { BYTES(names) } },
			{ DT_RELA, { address_of(AT(relocations)) } },
			{ DT_RELASZ, { BYTES(relocations) } },
		},
	};
	section_set(s, SECTION_SYMBOLS, ".dynsym", AT(symbols), BYTES(symbols));
	section_set(s, SECTION_NAMES, ".dynstr", AT(names), BYTES(names));
	section_set(s, SECTION_CONSTANTS, ".rodata", AT(constants), BYTES(constants));
	section_set(s, SECTION_SECTION_NAMES, ".shstrtab", AT(section_names), BYTES(section_names));
	s->sections[SECTION_SYMBOLS].sh_type = SHT_DYNSYM;
	s->sections[SECTION_SYMBOLS].sh_link = SECTION_NAMES;
}

static inline Elf64_Sym *sample_import(struct sample *s, const char *name)
{
	Elf64_Sym *symbol = s->symbols + 1;

	while (symbol->st_name)
		symbol++;
	symbol->st_name = string_add(s->names, name);
	symbol->st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
	return symbol;
}

static inline Elf64_Sym *sample_define(struct sample *s, const char *name, int function)
{
	Elf64_Sym *symbol = sample_import(s, name);

	symbol->st_shndx = 1;
	symbol->st_value = address_of(CODE_AT(function));
	symbol->st_size = FUNCTION_BYTES;
	return symbol;
}

/* A static OpenSSL. Its functions are in the order of their points. */
static inline void sample_openssl(struct sample *s)
{
	static const char *const names[] = { "SSL_read",     "SSL_read_ex",	 "SSL_write",
					     "SSL_write_ex", "EVP_CipherUpdate", "EVP_Cipher" };

	sample_init(s, NATIVE_MACHINE);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		sample_define(s, names[i], i);
	PUT(s->constants, "OpenSSL 3.0 or later\0OpenSSL 3.5.1  1 Jul 2025\0../ssl/ssl_lib.c");
}

/* Every function has this code, with two returns. */
static inline void go_code_put(uint16_t machine, uint8_t *code, uint8_t *pcsp)
{
	static const uint32_t arm64[] = {
		0xf9400b90, 0xeb3063ff, 0x54000129, /* the check, which branches to 44 */
		0xf81e0ffe, /* 12: str x30, [sp, #-32]! */
		0xf90017e0, 0xf9001be1, /* 16: the spills */
		0xf84207fe, 0xd65f03c0, /* 24: ldr x30, [sp], #32; ret */
		0xd65f03c0, /* 32: a constant that looks like a ret */
		0xf84207fe, 0xd65f03c0, /* 36 */
		0x17fffff5, /* 44: b 0 */
	};

	if (machine == EM_AARCH64) {
		memcpy(code, arm64, sizeof(arm64));
		PUT(pcsp, "\2\4"
			  "\x40\3"
			  "\x3f\1"
			  "\x40\2"
			  "\x3f\2");
		return;
	}
	PUT(code, "\x49\x3b\x66\x10\x76\x13" /* the check, which branches to 25 */
		  "\x55" /* 6: push %rbp */
		  "\x48\x89\x44\x24\x10\x48\x89\x5c\x24\x18" /* 7: the spills */
		  "\x5d\xc3" /* 17: pop %rbp; ret */
		  "\xb0\xc3\x90" /* 19: mov $0xc3, %al; nop */
		  "\x5d\x90\xc3" /* 22: pop %rbp; nop; ret */
		  "\xeb\xe5"); /* 25: jmp 0 */
	PUT(pcsp, "\2\7"
		  "\x10\x0b"
		  "\x0f\1"
		  "\x10\4"
		  "\x0f\4");
}

static inline void number_put(uint8_t *to, uint64_t number, size_t bytes)
{
	memcpy(to, &number, bytes);
}

/* `minor` is 17 for Go 1.17. The last function has the name `other`. */
static inline void sample_go(struct sample *s, uint16_t machine, int minor, const char *other)
{
	const char *names[] = { "crypto/tls.(*Conn).Read", "crypto/tls.(*Conn).Write",
				"crypto/tls.(*xorNonceAEAD).Seal", other };
	uint64_t text = address_of(AT(code)), *parts = s->table.header + (minor < 18 ? 3 : 4);
	size_t width = minor < 18 ? 8 : 4;

	sample_init(s, machine);
	section_set(s, SECTION_TABLE, ".gopclntab", AT(table), BYTES(table));
	section_set(s, SECTION_BUILD_INFO, ".go.buildinfo", AT(build_info), BYTES(build_info));
	section_set(s, SECTION_MODULE, ".noptrdata", AT(module), BYTES(module));
	PUT(s->build_info, "\xff Go buildinf:\x08\x02");
	s->build_info[32] = sprintf(s->build_info + 33, "go1.%d.3 X:a", minor);

	s->table.header[0] = (minor < 18 ? 0xfffffffa :
			      minor < 20 ? 0xfffffff0 :
					   0xfffffff1) |
			     (machine == EM_AARCH64 ? 4ULL : 1ULL) << 48 | 8ULL << 56;
	s->table.header[1] = GO_FUNCTIONS;
	parts[0] = offsetof(struct go_sample, names);
	parts[3] = offsetof(struct go_sample, pc_values) - 1;
	parts[1] = parts[3] - 2;
	parts[2] = parts[3] - 1;
	parts[4] = offsetof(struct go_sample, functions);

	for (size_t i = 0; i <= GO_FUNCTIONS; i++) {
		uint8_t *pair = s->table.functions + 2 * width * i;
		size_t record = 96 + 32 * i;

		number_put(pair, (minor < 18 ? text : 0) + i * FUNCTION_BYTES, width);
		if (i == GO_FUNCTIONS)
			break;
		number_put(pair + width, record, width);
		number_put(s->table.functions + record + width,
			   string_add(s->table.names, names[i]), 4);
		number_put(s->table.functions + record + width + 12,
			   1 + i * BYTES(table.pc_values[0]), 4);
		go_code_put(machine, s->code[i], s->table.pc_values[i]);
	}
	s->module[0] = address_of(AT(table));
	s->module[1] = address_of(AT(table.names));
	s->module[20] = s->module[22] = text;
}

/* As lld links a position-independent program. */
static inline void sample_relocate(struct sample *s)
{
	Elf64_Rela *next = s->relocations;

	s->sections[SECTION_TABLE].sh_name = string_add(s->section_names, ".data.rel.ro");
	for (size_t i = 0; i < ARRAY_SIZE(s->module); i++) {
		if (s->module[i])
			*next++ = (Elf64_Rela){ .r_offset = address_of(AT(module) + 8 * i),
						.r_addend = s->module[i] };
		s->module[i] = 0;
	}
}

static inline int file_of(const void *bytes, size_t count)
{
	int fd = memfd_create("sample", MFD_CLOEXEC);
	ssize_t written = write(fd, bytes, count);

	assert(written == (ssize_t)count);
	return fd;
}
