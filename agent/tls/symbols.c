// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A table's symbols are in no useful order, so to follow each to its name would read all over the
 * file. One pass finds the wanted names, and a second finds the symbols that point at them.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tls/symbols_private.h"

#define MATCHES_MAX 128
#define NAME_WORK 48
#define PREFIX_BYTES_MAX (sizeof(((struct symbol *)0)->prefix) - 1)
/* More than any wanted name with its prefix. */
#define TAIL_BYTES 128

#define NAME(text)                     \
	{                              \
		text, sizeof(text) - 1 \
	}

static const struct {
	const char *text;
	size_t bytes;
} names[SYMBOL_NAMES] = {
	[SYMBOL_SSL_READ] = NAME("SSL_read"),
	[SYMBOL_SSL_READ_EX] = NAME("SSL_read_ex"),
	[SYMBOL_SSL_WRITE] = NAME("SSL_write"),
	[SYMBOL_SSL_WRITE_EX] = NAME("SSL_write_ex"),
	[SYMBOL_CIPHER_UPDATE] = NAME("EVP_CipherUpdate"),
	[SYMBOL_CIPHER] = NAME("EVP_Cipher"),
	[SYMBOL_OF_BORINGSSL] = NAME("CRYPTO_BUFFER_free"),
	[SYMBOL_OF_OLD_LIBSSL] = NAME("SSL_library_init"),
	[SYMBOL_OF_OLD_LIBCRYPTO] = NAME("SSLeay_version"),
	[SYMBOL_OF_GNUTLS] = NAME("gnutls_record_recv"),
	[SYMBOL_OF_NSS] = NAME("SSL_ImportFD"),
	[SYMBOL_OF_JVM] = NAME("JVM_FindLoadedClass"),
};

/* A string that ends in a wanted name. Linkers share tails, so a symbol may begin anywhere in it.
 */
struct match {
	enum symbol_name name;
	uint64_t first; /* the earliest start that is of interest, as an offset in the file */
	uint64_t bare; /* the start of the name itself */
};

struct matches {
	struct match items[MATCHES_MAX]; /* in the file's order */
	unsigned int count;
};

static void string_match(struct matches *matches, struct reader *reader, const uint8_t *string,
			 size_t bytes, uint64_t offset)
{
	for (enum symbol_name name = 0; name < SYMBOL_NAMES; name++) {
		size_t before = bytes - names[name].bytes;

		if (bytes < names[name].bytes || string[before] != (uint8_t)names[name].text[0] ||
		    memcmp(string + before, names[name].text, names[name].bytes) != 0)
			continue;
		if (matches->count == MATCHES_MAX)
			reader_reject(reader);
		else
			matches->items[matches->count++] =
				(struct match){ name,
						offset + before - MIN(before, PREFIX_BYTES_MAX),
						offset + before };
		return;
	}
}

static void matches_find(struct matches *matches, struct reader *reader, struct extent rest)
{
	while (rest.bytes) {
		size_t span = MIN(rest.bytes, READER_VIEW_BYTES), at = 0;
		const uint8_t *view = reader_view(reader, rest.offset, span), *end;

		if (!view)
			return;
		while ((end = memchr(view + at, '\0', span - at)) &&
		       reader_spend(reader, NAME_WORK)) {
			string_match(matches, reader, view + at, end - view - at, rest.offset + at);
			at = end - view + 1;
		}
		if (span == rest.bytes)
			return;
		/* The next view has the unfinished string again, or as much of it as can matter. */
		extent_skip(&rest, MAX(at, span - TAIL_BYTES));
	}
}

static int match_compare(const void *key, const void *item)
{
	const struct match *match = item;
	uint64_t offset = *(const uint64_t *)key;

	return offset < match->first ? -1 : offset > match->bare;
}

static void symbol_add(struct symbols *symbols, struct elf *elf, const Elf64_Sym *entry,
		       const struct match *match, uint64_t name_offset)
{
	struct symbol symbol = { .name = match->name, .is_defined = entry->st_shndx != SHN_UNDEF };

	if (symbol.is_defined &&
	    (ELF64_ST_TYPE(entry->st_info) != STT_FUNC || entry->st_shndx == SHN_ABS ||

	     !elf_offset_of(elf, entry->st_value, entry->st_size ?: 1, PF_X, &symbol.offset)))
		return;
	if (elf->header.e_machine == EM_AARCH64 && symbol.offset % 4)
		return;
	reader_copy(&elf->reader, name_offset, symbol.prefix, match->bare - name_offset);
	if (symbols->count == SYMBOLS_MAX)
		reader_reject(&elf->reader);
	else
		symbols->items[symbols->count++] = symbol;
}

void symbols_collect(struct symbols *symbols, struct elf *elf, struct symbol_table table)
{
	struct matches matches = {};
	Elf64_Sym entry;

	/* A table that the budget cannot cover is refused before any of it is read. */
	if (table.names.bytes + table.symbols.bytes > elf->reader.budget)
		reader_spend(&elf->reader, UINT64_MAX);
	matches_find(&matches, &elf->reader, table.names);

	for (struct extent rest = table.symbols; matches.count && rest.bytes >= sizeof(entry);
	     extent_skip(&rest, sizeof(entry))) {
		const struct match *match;
		uint64_t name_offset;

		if (!reader_copy(&elf->reader, rest.offset, &entry, sizeof(entry)))
			return;
		name_offset = table.names.offset + entry.st_name;
		match = bsearch(&name_offset, matches.items, matches.count, sizeof(*match),
				match_compare);
		if (match && reader_spend(&elf->reader, NAME_WORK))
			symbol_add(symbols, elf, &entry, match, name_offset);
	}
}

static bool symbols_have(const struct symbols *symbols, enum symbol_name name, bool imports_count)
{
	for (const struct symbol *each = symbols->items; each < symbols->items + symbols->count;
	     each++)
		if (each->name == name && !each->prefix[0] && (each->is_defined || imports_count))
			return true;
	return false;
}

bool symbols_define(const struct symbols *symbols, enum symbol_name name)
{
	return symbols_have(symbols, name, false);
}

bool symbols_mention(const struct symbols *symbols, enum symbol_name name)
{
	return symbols_have(symbols, name, true);
}
