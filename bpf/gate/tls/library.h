/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Proves that what a library is about to encrypt is the next part of the write under way, and that
 * an edit will reach the client whole. Each function returns an enum unannounced.
 */
#pragma once

#include "gate/tls/record.h"
#include "lib/tls_record.h"

#define TLS_NONCE_BYTES 8
#define TLS_TAG_BYTES 16

/* OpenSSL's numbers for its ciphers, which no release changes. */
#define NID_AES_128_GCM 895
#define NID_AES_256_CCM 902
#define NID_CHACHA20_POLY1305 1018
#define NID_ARIA_128_GCM 1123
#define NID_ARIA_256_GCM 1125

/* A call that is about to encrypt something, as its probe finds it. */
struct sealing {
	__u64 source; /* the part of the service's buffer that has not been encrypted yet */
	__u64 source_bytes;
	__u64 input;
	__u64 input_bytes;
	__u64 output;
	__u64 header; /* of the TLS record, if this is one */

	__u64 context; /* OpenSSL's EVP_CIPHER_CTX; 0 for Go */
	__u64 output_bytes; /* for Go, the room at `output` */
	__u64 input_argument; /* for Go, where `input` is stored; 0 if it is in a register */
};

/* Tickets, sealed cookies and the like go through the same functions, with no such header. */
static __always_inline bool sealing_has_data_header(const struct sealing *sealing)
{
	__u8 header[2];

	return memory_read(header, sealing->header, sizeof(header)) && header[0] == TLS_DATA &&
	       header[1] == TLS_MAJOR_VERSION;
}

static __always_inline bool overlaps_source(const struct sealing *sealing, __u64 address,
					    __u64 bytes)
{
	return address < sealing->source + sealing->source_bytes &&
	       sealing->source < address + bytes;
}

/* The plaintext is `before` bytes into the input, which has `after` more at its end. */
STANDALONE int sealing_load(struct record *record, const struct sealing *sealing, __u32 before,
			    __u32 after)
{
	__u64 bytes;

	if (!record || !sealing)
		return false;
	bytes = sealing->input_bytes - before - after;
	return bytes <= sealing->source_bytes &&
	       record_load(record, sealing->input + before, sealing->source, bytes);
}

/* TLS 1.3 puts the record's true type after the plaintext. A padded record is left alone. */
static __always_inline bool tls13_load(struct record *record, const struct sealing *sealing)
{
	__u8 type;

	return memory_read(&type, sealing->input + sealing->input_bytes - 1, sizeof(type)) &&
	       type == TLS_DATA && sealing_load(record, sealing, 0, sizeof(type));
}

/* A context begins with a pointer to its cipher, and a cipher with its number, since 1.1.0. */
static __always_inline __u32 cipher_nid(const struct sealing *sealing)
{
	__u64 cipher;
	__u32 nid;

	if (!memory_read(&cipher, sealing->context, sizeof(cipher)) ||
	    !memory_read(&nid, cipher, sizeof(nid)))
		return 0;
	return nid;
}

/*
 * AES's range includes two numbers for wrapping keys, which TLS never uses.
 * Sizes would not show the cipher: RC4 with MD5 has the same ones as ChaCha20 with Poly1305.
 */
static __always_inline bool nid_has_explicit_nonce(__u32 nid)
{
	return (nid >= NID_AES_128_GCM && nid <= NID_AES_256_CCM) ||
	       (nid >= NID_ARIA_128_GCM && nid <= NID_ARIA_256_GCM);
}

/* OpenSSL copies the plaintext to where the record is to be, and encrypts it in place. */
static __always_inline enum unannounced openssl_load(struct record *record,
						     const struct sealing *sealing)
{
	__u32 nid = cipher_nid(sealing);
	bool has_nonce = nid_has_explicit_nonce(nid);

	if (!has_nonce && nid != NID_CHACHA20_POLY1305)
		return UNANNOUNCED_CIPHER;
	if (sealing->input != sealing->output ||
	    overlaps_source(sealing, sealing->input, sealing->input_bytes))
		return UNANNOUNCED_NO_COPY;
	if (tls13_load(record, sealing) ||
	    sealing_load(record, sealing, has_nonce ? TLS_NONCE_BYTES : 0, TLS_TAG_BYTES))
		return UNANNOUNCED_NOT;
	return UNANNOUNCED_NO_COPY;
}

/*
 * For TLS 1.3 Go does as OpenSSL does. For TLS 1.2 it encrypts straight from the service's buffer,
 * and go_store() must make the copy.
 */
static __always_inline enum unannounced go_load(struct record *record,
						const struct sealing *sealing)
{
	if (overlaps_source(sealing, sealing->output, sealing->output_bytes))
		return UNANNOUNCED_NO_COPY;
	if (sealing->input == sealing->output)
		return tls13_load(record, sealing) ? UNANNOUNCED_NOT : UNANNOUNCED_NO_COPY;
	if (sealing->input != sealing->source || !sealing->input_argument ||
	    !sealing_load(record, sealing, 0, 0))
		return UNANNOUNCED_NO_COPY;
	return UNANNOUNCED_NOT;
}

/*
 * Puts the edited plaintext where the ciphertext is to go, and then points the call's argument at
 * it. Until that one aligned word is written, nothing that the call reads has changed. An AEAD may
 * be asked to work in place, and the collector already knows of the output buffer.
 */
static __always_inline enum unannounced go_store(const struct record *record,
						 const struct sealing *sealing)
{
	/* The buffers are pooled, and one that is too small grows in this call. */
	if (sealing->output_bytes < record->bytes)
		return UNANNOUNCED_FAULT;
	if (!memory_write(sealing->output, record->copy,
			  copy_size(record->bytes, RECORD_BYTES_MAX)) ||
	    !memory_write(sealing->input_argument, &sealing->output, sizeof(sealing->output)))
		return UNANNOUNCED_FAULT;
	return UNANNOUNCED_NOT;
}

STANDALONE int library_load(struct record *record, const struct sealing *sealing)
{
	if (!record || !sealing)
		return UNANNOUNCED_NO_COPY;
	return (int)(sealing->context ? openssl_load(record, sealing) : go_load(record, sealing));
}

static __always_inline enum unannounced library_store(struct record *record,
						      const struct sealing *sealing)
{
	if (sealing->input != sealing->output)
		return go_store(record, sealing);
	return record_store(record);
}
