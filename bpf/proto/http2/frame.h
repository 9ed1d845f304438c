/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The header of an HTTP/2 frame. */
#pragma once

#include "lib/word.h"

#define HTTP2_HEADER_BYTES 9
#define LENGTH_BYTES 3

#define FLAG_END_STREAM 0x01
#define FLAG_ACK 0x01
#define FLAG_END_HEADERS 0x04
#define FLAG_PADDED 0x08
#define FLAG_PRIORITY 0x20
#define FLAGS_DEFINED 0x2d

#define STREAM_RESERVED_BIT 0x80000000
#define PING_BYTES 8
#define USUAL_LENGTH_MAX 16384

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

static __always_inline struct frame frame_from(const __u8 *header)
{
	return (struct frame){
		.length = big_endian(header, LENGTH_BYTES),
		.type = header[3],
		.flags = header[4],
		.stream = big_endian(header + 5, 4),
	};
}

static __always_inline __u8 length_byte(__u32 length, __u32 index)
{
	return length >> 8 * (LENGTH_BYTES - 1 - index);
}
