/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Looks up the few functions that tell one TLS library from another, or take probes. */
#pragma once

#include "tls/elf_private.h"

#define SYMBOLS_MAX 64

enum symbol_name {
	SYMBOL_SSL_READ,
	SYMBOL_SSL_READ_EX,
	SYMBOL_SSL_WRITE,
	SYMBOL_SSL_WRITE_EX,
	SYMBOL_CIPHER_UPDATE,
	SYMBOL_CIPHER,
	SYMBOL_OF_BORINGSSL,
	SYMBOL_OF_OLD_LIBSSL, /* from OpenSSL 1.1 on, this and the next are macros */
	SYMBOL_OF_OLD_LIBCRYPTO,
	SYMBOL_OF_GNUTLS,
	SYMBOL_OF_NSS,
	SYMBOL_OF_JVM,
	SYMBOL_NAMES
};

struct symbol {
	enum symbol_name name;
	char prefix[48]; /* what the symbol has before that name, as in "aws_lc_0_30_0_" */
	bool is_defined; /* it is imported otherwise */
	uint64_t offset; /* of its first instruction */
};

struct symbols {
	struct symbol items[SYMBOLS_MAX];
	unsigned int count;
};

/* Adds what the table has of these names. */
void symbols_collect(struct symbols *symbols, struct elf *elf, struct symbol_table table);

/* These two take only the bare name. */
bool symbols_define(const struct symbols *symbols, enum symbol_name name);
bool symbols_mention(const struct symbols *symbols, enum symbol_name name);
