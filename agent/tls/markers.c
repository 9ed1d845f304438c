// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "tls/markers_private.h"

#define SEARCHED_BYTES_MAX (12 << 20)
#define NEEDLE_BYTES_MAX 32

/* Each is given the text that follows its needle. */
static void ssl_source_note(struct markers *markers, const char *text)
{
	/* BoringSSL is written in C++, so its file is ssl_lib.cc. */
	markers->has[text[0] == 'c' ? MARKER_BORINGSSL : MARKER_OPENSSL] = true;
}

/* The banner is "OpenSSL 3.0.15 3 Sep 2024". Without the date it is only a message about OpenSSL.
 */
static void openssl_banner_note(struct markers *markers, const char *text)
{
	char version[sizeof(markers->openssl_version)], year[5];

	if (isdigit((unsigned char)text[0]) &&
	    sscanf(text, "%23[0-9a-z.+-] %*2[0-9] %*3[A-Za-z] %4[0-9]", version, year) == 2)
		memcpy(markers->openssl_version, version, strlen(version) + 1);
}

/* A panic names its source file, as in "rustls-0.23.5/src/conn.rs". Other crates begin alike. */
static void rustls_source_note(struct markers *markers, const char *text)
{
	if (sscanf(text, "%23[0-9.]", markers->rustls_version) == 1)
		markers->has[MARKER_RUSTLS] = true;
}

static void grpc_core_note(struct markers *markers, const char *text __attribute__((unused)))
{
	markers->has[MARKER_GRPC] = true;
}

static void tonic_source_note(struct markers *markers, const char *text)
{
	markers->has[MARKER_GRPC] |= strstr(text, "/src/transport/server") != NULL;
}

static const struct {
	char text[NEEDLE_BYTES_MAX];
	void (*note)(struct markers *markers, const char *text);
} needles[] = {
	{ "ssl/ssl_lib.c", ssl_source_note }, { "OpenSSL ", openssl_banner_note },
	{ "/rustls-", rustls_source_note },   { "grpc.http2.max_ping_strikes", grpc_core_note },
	{ "/tonic-", tonic_source_note },
};

static void piece_search(struct markers *markers, struct reader *reader, struct extent piece)
{
	for (size_t i = 0; i < ARRAY_SIZE(needles); i++) {
		size_t bytes = strlen(needles[i].text);
		struct extent rest = piece;
		uint64_t found;
		char text[48];

		while (reader_find(reader, &rest, needles[i].text, bytes, &found)) {
			reader_string(reader, found + bytes, text, sizeof(text));
			needles[i].note(markers, text);
		}
	}
}

/* All the needles are tried on one piece, so that the file is read once. */
static void extent_search(struct markers *markers, struct reader *reader, struct extent rest)
{
	while (rest.bytes > READER_VIEW_BYTES && !reader->error) {
		piece_search(markers, reader, (struct extent){ rest.offset, READER_VIEW_BYTES });
		extent_skip(&rest, READER_VIEW_BYTES - NEEDLE_BYTES_MAX);
	}
	piece_search(markers, reader, rest);
}

void markers_find(struct markers *markers, struct elf *elf)
{
	struct extent constants = elf_section(elf, ".rodata");

	/* With no section headers, take the last read-only segment: constants follow the code. */
	for (unsigned int i = 0; !elf->header.e_shnum && i < elf->segment_count; i++)
		if (!(elf->segments[i].flags & PF_W))
			constants = elf->segments[i].extent;
	/* A large symbol table may have left little of the budget, and what it gave matters more.
	 */
	constants.bytes = MIN(constants.bytes, MIN(SEARCHED_BYTES_MAX, elf->reader.budget / 3));
	extent_search(markers, &elf->reader, constants);
}
