// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Go's crypto/tls. A probe in the middle of an instruction kills the service, so a site is given
 * only where the table and the code agree. No version number is trusted to stand for that.
 */
#include <string.h>

#include "base/auto.h"
#include "base/memory.h"
#include "base/text.h"
#include "tls/go_private.h"
#include "tls/library_private.h"

#define BUILD_INFO_MAGIC "\xff Go buildinf:"
#define READ_NAME "crypto/tls.(*Conn).Read"
#define NO_FUNCTION UINT64_MAX

/* Indexes in the table. */
struct wanted {
	uint64_t read;
	uint64_t write;
	uint64_t seal;
	uint64_t seal_gcm; /* for AES-GCM in TLS 1.2 */
};

/* With no section headers, the build information is at the start of a writable segment. */
static bool build_info_find(struct elf *elf, uint64_t *offset)
{
	struct extent rest = elf_section(elf, ".go.buildinfo");

	for (unsigned int i = elf->segment_count; !elf->header.e_shnum && !rest.bytes && i--;)
		if (elf->segments[i].flags & PF_W)
			rest = elf->segments[i].extent;
	return reader_find(&elf->reader, &rest, BUILD_INFO_MAGIC, strlen(BUILD_INFO_MAGIC), offset);
}

/* From Go 1.18 on, the version follows the 32 bytes of the header. Before, the header points to it.
 */
static void version_read(struct tls_library *library, struct elf *elf, uint64_t info)
{
	struct reader *reader = &elf->reader;
	uint64_t offset = info + 33, bytes, string;
	char text[sizeof(library->version)];

	if (reader_number(reader, info + 15, 1) & 2) {
		bytes = reader_number(reader, info + 32, 1);
	} else {
		if (!elf_offset_of(elf, reader_number(reader, info + 16, 8), 16, 0, &string) ||
		    !elf_offset_of(elf, reader_number(reader, string, 8), 1, 0, &offset))
			return;
		bytes = reader_number(reader, string + 8, 8);
	}
	reader_string(reader, offset, text, bytes < sizeof(text) ? bytes + 1 : sizeof(text));
	sscanf(text, "go%23[0-9a-z.]", library->version);
}

static struct wanted functions_find(struct tls_library *library, const struct go_table *table,
				    struct elf *elf)
{
	struct wanted wanted = { NO_FUNCTION, NO_FUNCTION, NO_FUNCTION, NO_FUNCTION };

	for (uint64_t i = 0; i < table->function_count && !elf->reader.error; i++) {
		uint64_t *index = NULL;
		char name[128];

		/* The standard library comes early, so a vast program need not be walked to its
		 * end. */
		if (wanted.read != NO_FUNCTION && elf->reader.budget < INSPECTION_BUDGET / 2)
			break;
		go_function_name(table, elf, i, name, sizeof(name));
		if (!strcmp(name, READ_NAME))
			index = &wanted.read;
		else if (!strcmp(name, "crypto/tls.(*Conn).Write"))
			index = &wanted.write;
		else if (!strcmp(name, "crypto/tls.(*xorNonceAEAD).Seal"))
			index = &wanted.seal;
		else if (!strcmp(name, "crypto/tls.(*prefixNonceAEAD).Seal"))
			index = &wanted.seal_gcm;
		/* A client links the server's methods too, but not this. A vendor path may come
		 * first. */
		else if (text_ends_with(name, "google.golang.org/grpc.NewServer"))
			library->serves_grpc = true;

		if (index && *index != NO_FUNCTION)
			library->unreadable = "it has two functions of one name in crypto/tls";
		if (index)
			*index = i;
	}
	return wanted;
}

static uint32_t run_end(const struct go_function *function, unsigned int run)
{
	return run + 1 < function->run_count ? function->runs[run + 1].start : function->bytes;
}

/* At a return, the probe finds the connection and the buffer only where the function spilled them.
 */
static bool spills(const struct go_arch *arch, const struct go_function *function,
		   unsigned int argument)
{
	for (unsigned int i = 1; i < function->run_count && function->runs[i].depth; i++)
		for (uint32_t at = function->runs[i].start; at < run_end(function, i); at++)
			if (arch->is_spill(function, at, function->runs[i].depth, argument))
				return true;
	return false;
}

/*
 * The stack is back at its first depth only at a return, and in the code that grows it. Anything
 * else is a way out that no probe would see.
 */
static bool returns_add(struct tls_library *library, const struct go_arch *arch,
			const struct go_function *function)
{
	struct go_stack_check check;

	if (!arch->stack_check_read(function, &check) || !spills(arch, function, 0) ||
	    !spills(arch, function, 1))
		return false;
	for (unsigned int i = 1; i < function->run_count; i++) {
		uint32_t at = function->runs[i].start;

		if (function->runs[i].depth || at == check.growth)
			continue;
		if (!arch->return_find(function, &at) || at >= run_end(function, i))
			return false;
		library_add_site(library, TLS_POINT_GO_READ_END, function->offset + at);
	}
	return library->site_count;
}

static bool entry_add(struct tls_library *library, const struct go_arch *arch,
		      const struct go_function *function, enum tls_point point)
{
	struct go_stack_check check;

	if (!arch->stack_check_read(function, &check))
		return false;
	library_add_site(library, point, function->offset + check.end);
	return true;
}

static void sites_add(struct tls_library *library, const struct go_table *table, struct elf *elf,
		      const struct wanted *wanted)
{
	const struct go_arch *arch = elf->header.e_machine == EM_AARCH64 ? &go_arm64 : &go_amd64;
	AUTO_FREE struct go_function *function = NEW(struct go_function);

	if (!go_function_read(table, elf, wanted->read, function) ||
	    !returns_add(library, arch, function) ||
	    !go_function_read(table, elf, wanted->write, function) ||
	    !entry_add(library, arch, function, TLS_POINT_GO_WRITE))
		library->unreadable = "its code is not laid out as ebbtide expects of Go";
	else if (!go_function_read(table, elf, wanted->seal, function) ||
		 !entry_add(library, arch, function, TLS_POINT_GO_SEAL))
		library->uneditable = "the function that encrypts its records was not found";
	else if (go_function_read(table, elf, wanted->seal_gcm, function))
		entry_add(library, arch, function, TLS_POINT_GO_SEAL);
}

/* Arguments are passed in registers from Go 1.17 on amd64, and from 1.18 on arm64. */
static bool is_too_old(const char *version, uint16_t machine)
{
	return text_starts_with(version, "1.") &&
	       strtol(version + 2, NULL, 10) < (machine == EM_AARCH64 ? 18 : 17);
}

/* For a table that cannot be walked. With none to look in, the program may well have TLS. */
static bool may_have_tls(struct elf *elf)
{
	struct extent rest = elf_section(elf, ".gopclntab");
	uint64_t found;

	return !rest.bytes ||
	       reader_find(&elf->reader, &rest, READ_NAME, sizeof(READ_NAME), &found);
}

void go_inspect(struct tls_library *library, struct elf *elf)
{
	struct go_table table;
	struct wanted wanted;
	uint64_t info;
	bool has_info = build_info_find(elf, &info);

	if (!has_info && !elf_section(elf, ".gopclntab").bytes)
		return;
	library->is_go = true;
	if (go_table_find(&table, elf)) {
		wanted = functions_find(library, &table, elf);
		if (wanted.read == NO_FUNCTION && !library->unreadable)
			return;
		if (!library->unreadable)
			sites_add(library, &table, elf, &wanted);
	} else if (may_have_tls(elf)) {
		library->unreadable =
			"its table of functions is in a form that ebbtide does not know";
	} else {
		return;
	}

	library->kind = TLS_KIND_GO;
	if (has_info)
		version_read(library, elf, info);
	if (library->unreadable && is_too_old(library->version, elf->header.e_machine))
		library->unreadable = "this Go is too old: it passes arguments on the stack";
}
