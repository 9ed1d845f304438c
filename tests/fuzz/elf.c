// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A libFuzzer target for what is read of a service's programs. The input is the file. */
#include <ctype.h>

#include "../unit/elf_sample.h"
#include "base/memory.h"
#include "tls/mapping_private.h"

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *input, size_t size, size_t room);

static void sample_choose(struct sample *s, unsigned int choice)
{
	if (choice & 1) {
		sample_go(s, choice & 2 ? EM_AARCH64 : EM_X86_64, choice & 4 ? 17 : 22,
			  "google.golang.org/grpc.NewServer");
		if (choice & 8)
			sample_relocate(s);
	} else {
		sample_openssl(s);
		if (choice & 2)
			sample_define(s, "CRYPTO_BUFFER_free", 6);
		if (choice & 4)
			PUT(s->constants, "/rustls-0.23.5/tonic-0.1/src/transport/server");
		if (choice & 8)
			s->sections[SECTION_SYMBOLS].sh_type = SHT_SYMTAB;
	}
	if (choice & 16)
		s->header.e_shnum = 0;
}

/* Chance would never build a file that gets far, so some inputs start afresh from a sound one. */
size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t size, size_t room, unsigned int seed)
{
	struct sample s;
	size_t start;

	if (seed % 64 == 0 && room >= sizeof(s)) {
		sample_choose(&s, seed / 64);
		memcpy(input, &s, sizeof(s));
		return sizeof(s);
	}
	if (seed % 4 == 0 || size < 64)
		return LLVMFuzzerMutate(input, size, room);
	/* Most changes keep the length, since an insertion moves every table after it. */
	start = seed / 64 % (size - 32);
	LLVMFuzzerMutate(input + start, 32, 32);
	return size;
}

static void library_check(const struct tls_library *library, const uint8_t *file, size_t size,
			  uint16_t machine)
{
	assert(tls_kind_name(library->kind));
	assert(!library->unreadable || (library->uneditable && !library->site_count));
	assert((library->kind == TLS_KIND_NONE) == (!library->unreadable && !library->site_count));
	for (const char *each = library->version; *each; each++)
		assert(isgraph((unsigned char)*each));

	for (unsigned int i = 0; i < library->site_count; i++) {
		const struct tls_site *site = &library->sites[i];

		assert(site->offset < size);
		assert(machine != EM_AARCH64 || site->offset % 4 == 0);
		if (site->point == TLS_POINT_GO_READ_END)
			assert(file[site->offset] == (machine == EM_AARCH64 ? 0xc0 : 0xc3));
		for (unsigned int j = 0; j < i; j++)
			assert(library->sites[j].offset != site->offset);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	bool is_arm64 = size > AT(header.e_machine) && input[AT(header.e_machine)] == EM_AARCH64;
	uint16_t machine = is_arm64 ? EM_AARCH64 : EM_X86_64;
	AUTO_FREE char *line = must(strndup((const char *)input, size));
	AUTO_CLOSE int fd = file_of(input, size);
	struct tls_library library;
	struct mapping mapping;

	library_inspect(&library, fd, machine);
	library_check(&library, input, size, machine);
	/* The same bytes serve as a line of /proc/PID/maps. */
	assert(!mapping_parse(&mapping, line) || mapping.path[0] == '/');
	return 0;
}
