/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

/* Why a client that has had a reply during a drain is still connected. */
enum unannounced {
	UNANNOUNCED_NOT,
	UNANNOUNCED_OPAQUE, /* its protocol is encrypted or unknown */
	UNANNOUNCED_NO_ROOM, /* nothing in the response could be overwritten */
	UNANNOUNCED_CHALLENGE, /* the response was a 401 or 407, which may need this connection */
	UNANNOUNCED_UPLOAD, /* the reply came before the end of the request */
	UNANNOUNCED_1_0, /* the request was HTTP/1.0, and the gate was open */
	UNANNOUNCED_PIPELINE,
	UNANNOUNCED_DOUBTED, /* what looked like a head could have been part of a body */
	UNANNOUNCED_STAYS, /* the client was told to close, and sent another request */
	UNANNOUNCED_NO_WAY, /* the protocol is parsed, but has no way to tell a client to close */

	/* From here on, the connection is read inside TLS. */
	UNANNOUNCED_IN_TLS, /* the plaintext is only being read */
	UNANNOUNCED_NO_COPY, /* the TLS library was not seen to encrypt a copy of the response */
	UNANNOUNCED_CIPHER, /* the cipher is no AEAD, so the MAC may have been computed already */
	UNANNOUNCED_FAULT, /* the library's copy could not be written, and is as it was */
	UNANNOUNCED_TORN, /* an edit of that copy could be neither finished nor undone */
	UNANNOUNCED_UNTRACED, /* the edit takes the tracer, which does not have the thread */
	UNANNOUNCED_REASONS
};

static inline _Bool unannounced_is_in_tls(unsigned int reason)
{
	return reason >= UNANNOUNCED_IN_TLS;
}
