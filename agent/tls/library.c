// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tls/library.h"

#include "base/auto.h"
#include "tls/library_private.h"

const char *tls_kind_name(enum tls_kind kind)
{
	static const char *const names[TLS_KINDS] = {
		[TLS_KIND_NONE] = "none",	    [TLS_KIND_OPENSSL] = "OpenSSL",
		[TLS_KIND_BORINGSSL] = "BoringSSL", [TLS_KIND_GO] = "Go crypto/tls",
		[TLS_KIND_JAVA] = "Java",	    [TLS_KIND_RUSTLS] = "rustls",
		[TLS_KIND_GNUTLS] = "GnuTLS",	    [TLS_KIND_NSS] = "NSS",
		[TLS_KIND_UNKNOWN] = "unknown",
	};

	return names[kind];
}

static void library_refuse(struct tls_library *library, enum tls_kind kind, const char *version,
			   const char *reason)
{
	library->kind = kind;
	library->unreadable = reason;
	library_set_version(library, version);
}

/* Names a library that takes no probes, so that a report can say why it is not certain. */
static void others_inspect(struct tls_library *library, const struct symbols *symbols,
			   const struct markers *markers)
{
	static const char stripped[] = "it is linked in statically, and its symbols are stripped";
	static const char unprobed[] = "ebbtide has no probes for this library";

	if (symbols_define(symbols, SYMBOL_OF_JVM))
		library_refuse(library, TLS_KIND_JAVA, "",
			       "Java's TLS is compiled as it runs, so no file has code to probe");
	else if (symbols_define(symbols, SYMBOL_OF_GNUTLS))
		library_refuse(library, TLS_KIND_GNUTLS, "", unprobed);
	else if (symbols_define(symbols, SYMBOL_OF_NSS))
		library_refuse(library, TLS_KIND_NSS, "", unprobed);
	else if (markers->has[MARKER_RUSTLS])
		library_refuse(library, TLS_KIND_RUSTLS, markers->rustls_version,
			       "rustls has no stable functions to probe");
	else if (markers->has[MARKER_BORINGSSL])
		library_refuse(library, TLS_KIND_BORINGSSL, "", stripped);
	else if (markers->has[MARKER_OPENSSL])
		library_refuse(library, TLS_KIND_OPENSSL, markers->openssl_version, stripped);
}

static void native_inspect(struct tls_library *library, struct elf *elf)
{
	struct symbols symbols = {};
	struct markers markers = {};

	/* The static table is larger, and adds nothing if the file exports the library, as Node
	 * does. */
	symbols_collect(&symbols, elf, elf_dynamic_symbols(elf));
	if (!symbols_define(&symbols, SYMBOL_SSL_READ) ||
	    !symbols_define(&symbols, SYMBOL_SSL_WRITE) ||
	    !symbols_mention(&symbols, SYMBOL_CIPHER_UPDATE))
		symbols_collect(&symbols, elf, elf_static_symbols(elf));
	markers_find(&markers, elf);

	library->serves_grpc |= markers.has[MARKER_GRPC];
	openssl_inspect(library, elf, &symbols, &markers);
	if (!library_has_point(library, TLS_POINT_READ) &&
	    !library_has_point(library, TLS_POINT_READ_EX))
		others_inspect(library, &symbols, &markers);
}

static const char *error_reason(int error)
{
	switch (error) {
	case -E2BIG:
		return "the file is too large to search";
	case -EBADMSG:
		return "the file is damaged";
	default:
		return "the file cannot be read";
	}
}

uint64_t library_inspect(struct tls_library *library, int fd, uint16_t machine)
{
	struct elf elf = {};

	*library = (struct tls_library){};
	reader_init(&elf.reader, fd, INSPECTION_BUDGET);
	if (elf_read(&elf, machine))
		go_inspect(library, &elf);
	else
		library_refuse(library, TLS_KIND_UNKNOWN, "",
			       "the file is 32-bit, or for another architecture");
	if (library->kind == TLS_KIND_NONE)
		native_inspect(library, &elf);
	reader_free(&elf.reader);

	if (elf.reader.error)
		library_refuse(library, TLS_KIND_UNKNOWN, "", error_reason(elf.reader.error));
	if (library->unreadable) {
		library->uneditable = library->unreadable;
		library->site_count = 0;
	}
	return INSPECTION_BUDGET - elf.reader.budget;
}

void tls_library_inspect(struct tls_library *library, int fd)
{
	library_inspect(library, fd, NATIVE_MACHINE);
}
