/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The places in a TLS library where the agent puts probes. */
#pragma once

/* Past this many, an encrypted connection is judged as if its library could not be read. */
#define TLS_SOCKETS_MAX 32768

/* One program serves every probe, and learns from the probe's cookie which of these it is. */
enum tls_point {
	TLS_POINT_NONE,

	/* OpenSSL and BoringSSL. Each of these takes a probe at its entry and one at its return. */
	TLS_POINT_READ, /* SSL_read */
	TLS_POINT_READ_EX, /* SSL_read_ex */
	TLS_POINT_WRITE, /* SSL_write */
	TLS_POINT_WRITE_EX, /* SSL_write_ex */
	TLS_POINT_RETURN, /* the cookie of the return probe of any of the four */

	/* Go moves its stacks, so a return probe would kill it. These are all plain probes. */
	TLS_POINT_GO_READ_END, /* each RET instruction of crypto/tls.(*Conn).Read */
	TLS_POINT_GO_WRITE, /* crypto/tls.(*Conn).Write, past the check that may restart it */

	/* Only --tls announce probes these: the library is about to encrypt its own copy. */
	TLS_POINT_CIPHER_UPDATE, /* EVP_CipherUpdate */
	TLS_POINT_CIPHER, /* EVP_Cipher, which OpenSSL 1.1 calls for TLS 1.2 */
	TLS_POINT_GO_SEAL, /* the Seal of each of crypto/tls's AEADs, past the same check */

	TLS_POINTS
};

static inline _Bool tls_point_has_return(enum tls_point point)
{
	return point >= TLS_POINT_READ && point <= TLS_POINT_WRITE_EX;
}

static inline _Bool tls_point_edits(enum tls_point point)
{
	return point >= TLS_POINT_CIPHER_UPDATE;
}

/*
 * The kernel takes a probe out some time after the agent has dropped it, so the process may have a
 * new one in the same place by then. Each set of probes has a greater generation than the last.
 */
static inline unsigned long long tls_cookie_of(enum tls_point point, unsigned int generation)
{
	return (unsigned long long)generation << 32 | point;
}

/* Even a resumed handshake has a hello and a Finished in each direction. */
static inline _Bool tls_handshake_fits(unsigned long long client_bytes,
				       unsigned long long server_bytes)
{
	return client_bytes >= 160 && server_bytes >= 100;
}
