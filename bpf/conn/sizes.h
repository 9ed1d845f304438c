/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the length of a message says, where its bytes cannot be read. */
#pragma once

#include "source/platform.h"

#define TLS_1_3_OVERHEAD_BYTES 22
#define TLS_1_2_OVERHEAD_BYTES 29
/* Java pads each TLS 1.3 record with 16 bytes. */
#define TLS_PADDED_OVERHEAD_BYTES 38
/* No acknowledgement or heartbeat of MQTT, NATS, AMQP or WebSockets is longer than this. */
#define ACKNOWLEDGEMENT_BYTES_MAX 24
/* Databases and TLS say goodbye in this many bytes or fewer, and expect only the close. */
#define GOODBYE_BYTES_MAX 31

/* An HTTP/2 settings acknowledgement, a window update, a ping, or two of them. */
static inline bool is_bare_control_size(__u32 bytes)
{
	const __u32 sizes = 1 << 9 | 1 << 13 | 1 << 17 | 1 << 22 | 1 << 26 | 1 << 30;

	return bytes < 32 && sizes >> bytes & 1;
}

/* Also matches those frames in a TLS 1.3 or 1.2 record. A third of all short lengths match. */
static inline bool is_http2_control_size(__u32 bytes)
{
	return is_bare_control_size(bytes) ||
	       is_bare_control_size(bytes - TLS_1_3_OVERHEAD_BYTES) ||
	       is_bare_control_size(bytes - TLS_1_2_OVERHEAD_BYTES);
}

/* Stricter than that: a record with one such frame, and too short for any HTTP/1 request. */
static inline bool is_control_record_size(__u32 bytes)
{
	const __u64 frames = 1 << 9 | 1 << 13 | 1 << 17;
	const __u64 sizes = frames << TLS_1_3_OVERHEAD_BYTES | frames << TLS_1_2_OVERHEAD_BYTES |
			    (__u64)1 << (9 + TLS_PADDED_OVERHEAD_BYTES);

	return bytes < 64 && sizes >> bytes & 1;
}

static inline bool is_acknowledgement_size(__u32 bytes, bool may_be_tls)
{
	if (may_be_tls)
		return bytes <= ACKNOWLEDGEMENT_BYTES_MAX + TLS_1_2_OVERHEAD_BYTES ||
		       is_http2_control_size(bytes);
	return bytes <= ACKNOWLEDGEMENT_BYTES_MAX || is_bare_control_size(bytes);
}

/* A version 2 PROXY header with no address or IPv4 ones. Other headers are as long as a request. */
static inline bool is_bare_proxy_header_size(__u64 bytes)
{
	return bytes == 16 || bytes == 28;
}

/* An HTTP/2 client's preface, empty settings, an acknowledgement and perhaps a window update. */
static inline bool is_http2_greeting_size(__u64 bytes, __u32 last_bytes)
{
	const __u64 preface = 24, empty_frame = 9, window_update = 13;
	__u64 rest = bytes - preface - 2 * empty_frame;

	return last_bytes == empty_frame && (!rest || rest == window_update);
}
