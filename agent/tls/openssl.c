// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* OpenSSL, and the libraries that descend from it: BoringSSL, AWS-LC and LibreSSL. */
#include <string.h>

#include "tls/library_private.h"

/*
 * SSL_write_ex2 of OpenSSL 3.3 is left out. SSL_write_ex calls it, so those bytes would be seen
 * twice, and it takes other arguments.
 */
static const enum tls_point points[SYMBOL_NAMES] = {
	[SYMBOL_SSL_READ] = TLS_POINT_READ,
	[SYMBOL_SSL_READ_EX] = TLS_POINT_READ_EX,
	[SYMBOL_SSL_WRITE] = TLS_POINT_WRITE,
	[SYMBOL_SSL_WRITE_EX] = TLS_POINT_WRITE_EX,
	[SYMBOL_CIPHER_UPDATE] = TLS_POINT_CIPHER_UPDATE,
	[SYMBOL_CIPHER] = TLS_POINT_CIPHER,
};

/*
 * BoringSSL can be built with a prefix on every symbol. Bindings have names like "_cffi_f_SSL_read"
 * too, so a prefix counts only if a function that they do not wrap has it as well.
 */
static bool is_boringssl_prefix(const struct symbols *symbols, const char *prefix)
{
	for (const struct symbol *each = symbols->items; each < symbols->items + symbols->count;
	     each++)
		if (each->name == SYMBOL_OF_BORINGSSL && !strcmp(each->prefix, prefix))
			return true;
	return false;
}

/* libssl has no banner, but the versions of its symbols tell the series. */
static const char *series_of(struct elf *elf)
{
	static const char *const series[][2] = {
		{ "OPENSSL_4.0.0", "4" },
		{ "OPENSSL_3.0.0", "3" },
		{ "OPENSSL_1_1_0", "1.1" },
	};

	for (size_t i = 0; i < sizeof(series) / sizeof(series[0]); i++) {
		struct extent names = elf_dynamic_symbols(elf).names;
		uint64_t found;

		if (names.bytes <= 1 << 20 && reader_find(&elf->reader, &names, series[i][0],
							  strlen(series[i][0]) + 1, &found))
			return series[i][1];
	}
	return "";
}

void openssl_inspect(struct tls_library *library, struct elf *elf, const struct symbols *symbols,
		     const struct markers *markers)
{
	bool is_old = symbols_define(symbols, SYMBOL_OF_OLD_LIBSSL) ||
		      symbols_define(symbols, SYMBOL_OF_OLD_LIBCRYPTO);
	bool is_boringssl = false, reads, writes;

	for (const struct symbol *each = symbols->items; each < symbols->items + symbols->count;
	     each++) {
		enum tls_point point = points[each->name];
		bool of_boringssl = is_boringssl_prefix(symbols, each->prefix) ||
				    (!each->prefix[0] && markers->has[MARKER_BORINGSSL] &&
				     !markers->has[MARKER_OPENSSL]);

		if (!point || !each->is_defined || (each->prefix[0] && !of_boringssl))
			continue;
		/* In these libraries the _ex functions call the plain ones, and no record is
		 * edited. */
		if ((of_boringssl || is_old) && point != TLS_POINT_READ && point != TLS_POINT_WRITE)
			continue;
		is_boringssl |= of_boringssl;
		library_add_site(library, point, each->offset);
	}
	if (!library->site_count)
		return;

	reads = library_has_point(library, TLS_POINT_READ) ||
		library_has_point(library, TLS_POINT_READ_EX);
	writes = library_has_point(library, TLS_POINT_WRITE) ||
		 library_has_point(library, TLS_POINT_WRITE_EX);
	library->kind = is_boringssl ? TLS_KIND_BORINGSSL : TLS_KIND_OPENSSL;
	if (!is_boringssl)
		library_set_version(library, markers->openssl_version[0] ?
						     markers->openssl_version :
						     series_of(elf));

	if (reads != writes)
		library->unreadable = "it has a symbol for only one of SSL_read and SSL_write";
	else if (is_boringssl)
		library->uneditable = "BoringSSL encrypts straight from the service's own buffer";
	else if (is_old)
		library->uneditable = "it is LibreSSL, or an OpenSSL older than 1.1";
	else if (reads && !symbols_mention(symbols, SYMBOL_CIPHER_UPDATE))
		library->uneditable = "it has no symbol for EVP_CipherUpdate";
}
