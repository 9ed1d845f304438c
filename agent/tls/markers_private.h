/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Text that a library leaves in a file's constants, where stripping does not remove it. */
#pragma once

#include "tls/elf_private.h"

enum marker { MARKER_OPENSSL, MARKER_BORINGSSL, MARKER_RUSTLS, MARKER_GRPC, MARKERS };

struct markers {
	bool has[MARKERS];
	char openssl_version[24];
	char rustls_version[24];
};

/* Searches only so far, since a marker that is missed costs no more than a name in a report. */
void markers_find(struct markers *markers, struct elf *elf);
