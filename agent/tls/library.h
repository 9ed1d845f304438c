/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a program or a shared object has of a TLS library. The file is untrusted input. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/tls.h"

#define TLS_SITES_MAX 32

enum tls_kind {
	TLS_KIND_NONE,
	TLS_KIND_OPENSSL, /* also libcrypto alone, which has only the sites that edit */
	TLS_KIND_BORINGSSL,
	TLS_KIND_GO,
	TLS_KIND_JAVA,
	TLS_KIND_RUSTLS,
	TLS_KIND_GNUTLS,
	TLS_KIND_NSS,
	TLS_KIND_UNKNOWN, /* the file is damaged, or too large to search */
	TLS_KINDS
};

struct tls_site {
	enum tls_point point;
	uint64_t offset; /* in the file, as a uprobe takes it */
};

struct tls_library {
	enum tls_kind kind;
	char version[24]; /* printable ASCII; empty if it is not known */
	const char *unreadable; /* why its plaintext cannot be read; NULL if it can */
	const char *uneditable; /* why its clients cannot be told to leave; NULL if they can */
	bool serves_grpc; /* it has a gRPC server, whose calls share a connection */
	bool is_go; /* it has Go code, with crypto/tls or without */
	struct tls_site sites[TLS_SITES_MAX];
	unsigned int site_count;
};

/* As in "OpenSSL" or "Go crypto/tls". */
const char *tls_kind_name(enum tls_kind kind);

/* Any thread may call this. It cannot fail: a file that makes no sense is `unreadable`. */
void tls_library_inspect(struct tls_library *library, int fd);
