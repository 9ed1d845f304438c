/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* HTTP/2 in clear text: which streams are open, and where a frame ends. Headers are not decoded. */
#pragma once

#include "side.h"
#include "tls.h"

#define HTTP2_PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
#define HTTP2_PREFACE_BYTES (sizeof(HTTP2_PREFACE) - 1)
#define HTTP2_PREFACE_LINE_BYTES (sizeof("PRI * HTTP/2.0\r\n") - 1)
#define HTTP2_HEADER_BYTES 9
#define HTTP2_STREAM_SLOTS 128

enum frame_type {
	FRAME_DATA,
	FRAME_HEADERS,
	FRAME_PRIORITY,
	FRAME_RST_STREAM,
	FRAME_SETTINGS,
	FRAME_PUSH_PROMISE,
	FRAME_PING,
	FRAME_GOAWAY,
	FRAME_WINDOW_UPDATE,
	FRAME_CONTINUATION,
};

struct frame {
	__u32 length;
	__u32 stream;
	__u8 type;
	__u8 flags;
};

struct frame_reader {
	struct frame frame;
	__u8 bytes; /* of the header so far, and of a ping's payload */
	bool in_block; /* only a CONTINUATION may come next */
	bool has_pinged;
	__u64 payload; /* of the ping being read */
	__u64 ping; /* the latest that this side wants echoed */
};

struct http2 {
	struct frame_reader client;
	struct frame_reader service;
	__u32 first_stream; /* that we saw opened; the client's lower ones are older than we are */
	__u32 last_stream;
	__u32 proof_stream; /* last_stream, when it was proven */
	__u32 first_spilled; /* the first stream that found no slot */
	__u8 preface_left;
	bool is_whole; /* followed from its preface */
	bool proven; /* these are frames, and the boundaries are right */
	bool confirmed; /* since then, the service has answered yet another new stream */
	bool reset_unknown; /* so a frame on a stream that we do not know may be a straggler */
	bool service_has_begun;

	/* Both directions write these, atomically. */
	__u32 open;
	__u32 spilled;
	__u32 streams[HTTP2_STREAM_SLOTS];
};

/* A settings acknowledgement, a window update, a ping, or two of them. */
static inline bool is_bare_control_size(__u32 bytes)
{
	const __u32 sizes = 1 << 9 | 1 << 13 | 1 << 17 | 1 << 22 | 1 << 26 | 1 << 30;

	return bytes < 32 && sizes >> bytes & 1;
}

/* The same, perhaps in a record of TLS 1.3 or 1.2. A third of all short messages pass for that. */
static inline bool is_http2_control_size(__u32 bytes)
{
	return is_bare_control_size(bytes) ||
	       is_bare_control_size(bytes - TLS_1_3_OVERHEAD_BYTES) ||
	       is_bare_control_size(bytes - TLS_1_2_OVERHEAD_BYTES);
}

struct talk;

/* Whether a sender could have written this header. `strictly` leaves out what is only legal. */
int frame_is_valid(const struct frame *frame, bool strictly);

int http2_open(struct http2 *http, __u32 stream);
int http2_read(struct talk *talk, bool from_client, __u8 byte);
