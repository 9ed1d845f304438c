/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells HTTP/2 from HTTP/1 by the traces that traffic from before the attach has left. Nothing here
 * is proof, and all of it also compiles for the unit tests.
 */
#pragma once

#include "abi/multiplex.h"
#include "conn/dispatch.h"
#include "conn/sizes.h"
#include "lib/tls_record.h"

#define FRAME_HEADER_BYTES 9
/* A HEADERS frame of indexed fields, and a short DATA frame. */
#define HTTP2_REPLY_BYTES_MIN 20
/* A status line, a Date and a Content-Length. */
#define HTTP1_REPLY_BYTES_MIN 75

/* A preface, the acknowledgement of the settings, and two calls. */
#define CALLS_SEGMENTS_MIN 4
/* A ClientHello with a post-quantum key share, and the client's Finished. */
#define HANDSHAKE_BYTES_MAX 2000
/* Compressed headers and control frames average less than this, and HTTP/1 requests more. */
#define SMALL_SEGMENT_BYTES 80

struct tcp_counts {
	__u64 received_bytes;
	__u32 segs_in; /* with data */
	__u32 segs_out;
	__u32 bare_acks_out;
};

/*
 * An HTTP/1 server answers each segment, mostly with one that carries its ACK. A call that is left
 * open gets only a bare ACK. So do the hello and a slow reply, and so do the client's Finished and
 * first request if no ticket follows them, which leaves the server one segment behind.
 */
static inline bool counts_show_unanswered(const struct tcp_counts *counts)
{
	__s32 lead = (__s32)(counts->segs_in - counts->segs_out);
	__u32 usual_acks = lead > 1 ? 1 : 2 + lead;

	return lead >= 0 && counts->segs_in >= CALLS_SEGMENTS_MIN &&
	       counts->bare_acks_out > usual_acks &&
	       counts->received_bytes <=
		       HANDSHAKE_BYTES_MAX + (__u64)counts->segs_in * SMALL_SEGMENT_BYTES;
}

/* Returns a set of enum past. Tickets and settings put a server up to two segments ahead. */
static inline __u8 past_guess(const struct tcp_counts *counts)
{
	return (counts->segs_in >= CALLS_SEGMENTS_MIN ? PAST_CALLS : 0) |
	       (counts->segs_out <= counts->segs_in + 2 ? PAST_ONE_WRITE_REPLIES : 0) |
	       (counts_show_unanswered(counts) ? PAST_UNANSWERED : 0);
}

/* Settings are as short. An empty frame acknowledges them, or ends a stream. */
static inline bool is_short_reply_size(__u32 bytes)
{
	return bytes == TLS_1_3_OVERHEAD_BYTES + FRAME_HEADER_BYTES ||
	       bytes == TLS_1_2_OVERHEAD_BYTES + FRAME_HEADER_BYTES ||
	       (bytes >= TLS_1_3_OVERHEAD_BYTES + HTTP2_REPLY_BYTES_MIN &&
		bytes < TLS_1_3_OVERHEAD_BYTES + HTTP1_REPLY_BYTES_MIN);
}

/* Returns a set of enum burst, for what a thread has sent since all before it was acknowledged. */
static inline __u8 burst_guess(const struct peek *burst)
{
	__u32 record_bytes = tls_data_record_bytes(burst->head);

	if (record_bytes)
		return BURST_TLS | (is_short_reply_size(record_bytes) ? BURST_SHORT_REPLY : 0);
	return http2_detect(burst) ? BURST_HTTP2 : 0;
}

/* For a connection that has shown nothing itself. The bursts may have been another's. */
static inline bool history_suggests_http2(__u8 past, __u8 bursts, bool is_patient)
{
	return bursts & BURST_HTTP2 ||
	       (bursts & BURST_SHORT_REPLY && past & PAST_ONE_WRITE_REPLIES) ||
	       (bursts & BURST_TLS && past & PAST_UNANSWERED && is_patient);
}
