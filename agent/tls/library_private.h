/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <stdio.h>

#include "tls/library.h"
#include "tls/markers_private.h"
#include "tls/symbols_private.h"

/* The most work that one file may cause, in the units of struct reader. */
#define INSPECTION_BUDGET (96 << 20)

#ifdef __aarch64__
#define NATIVE_MACHINE EM_AARCH64
#else
#define NATIVE_MACHINE EM_X86_64
#endif

/* As tls_library_inspect(), on a machine of that kind. Returns the work that it took. */
uint64_t library_inspect(struct tls_library *library, int fd, uint16_t machine);

/* Each sets the library's kind if the file has that library. */
void go_inspect(struct tls_library *library, struct elf *elf);
void openssl_inspect(struct tls_library *library, struct elf *elf, const struct symbols *symbols,
		     const struct markers *markers);

/* An instruction takes one probe, however many names it has. */
static inline void library_add_site(struct tls_library *library, enum tls_point point,
				    uint64_t offset)
{
	for (unsigned int i = 0; i < library->site_count; i++)
		if (library->sites[i].offset == offset)
			return;
	if (library->site_count == TLS_SITES_MAX)
		library->unreadable = "it would take too many probes";
	else
		library->sites[library->site_count++] = (struct tls_site){ point, offset };
}

static inline bool library_has_point(const struct tls_library *library, enum tls_point point)
{
	for (unsigned int i = 0; i < library->site_count; i++)
		if (library->sites[i].point == point)
			return true;
	return false;
}

static inline void library_set_version(struct tls_library *library, const char *version)
{
	snprintf(library->version, sizeof(library->version), "%s", version);
}
