/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Edits that tell a client to close after a response. A parser plans them, and gate/announce.bpf.c
 * applies them to the packet and to each retransmission. They overwrite bytes and never insert any,
 * because TCP has numbered the bytes already. Inside TLS, gate/tls.bpf.c applies them instead.
 */
#pragma once

#include "abi/unannounced.h"
#include "source/platform.h"

#define ANNOUNCEMENT "Connection: close"
#define EDIT_BYTES_MAX 64
#define MINOR_VERSION_AT (sizeof("HTTP/1.") - 1)

/* A header line, without its line ending. */
struct line {
	__u32 seq;
	__u32 bytes;
};

struct edit {
	struct line line; /* a line of one byte is the last digit of the HTTP version */
	__u64 until_bytes; /* the edit expires once this much is acked, since `line.seq` wraps */
};

struct announcement {
	struct edit keep_alive;
	struct edit fallback; /* the Date line, or the version */

	/* These are for plaintext, so they must never be applied to a packet. */
	struct edit in_tls;
	__u64 frame_offset; /* for HTTP/2, where a frame of the server's begins; 0 if unknown */
	__u64 sealed_bytes; /* how much has been encrypted, or can no longer be edited */
	__u32 planned_head; /* the number of the response that `in_tls` is for */

	__u32 told_head; /* the number of the latest response that was edited, from 1 */
	__u8 unannounced; /* enum unannounced, for the latest response */
	bool says_close; /* the latest edit wrote `Connection: close`, not the version */
	bool tried; /* a response has gone out during a drain, edited or not */
	bool sent; /* an edit has been made */
	bool crossed; /* a request crossed the edit on the wire, and must not reach the service */
};

/* Call this once it is certain that response number `head` will carry the edit. */
static inline void announcement_note(struct announcement *close, const struct edit *edit,
				     __u32 head)
{
	close->unannounced =
		close->told_head && close->told_head != head ? UNANNOUNCED_STAYS : UNANNOUNCED_NOT;
	close->told_head = head;
	close->says_close = edit->line.bytes > 1;
}

/* Returns the byte at `index` of the edited line. */
static inline __u8 edit_byte(const struct edit *edit, __u64 index)
{
	static const char text[] = ANNOUNCEMENT;

	if (edit->line.bytes == 1)
		return '0';
	return index < sizeof(text) - 1 ? text[index] : ' ';
}
