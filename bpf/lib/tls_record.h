/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The header of a TLS record. */
#pragma once

#include <linux/types.h>

#define TLS_CHANGE_CIPHER 20
#define TLS_ALERT 21
#define TLS_HANDSHAKE 22
#define TLS_DATA 23
#define TLS_MAJOR_VERSION 3
#define TLS_RECORD_HEADER_BYTES 5

/* The size of a record of application data, with its header. 0 if `head` begins no such record. */
static inline __u32 tls_data_record_bytes(const __u8 head[TLS_RECORD_HEADER_BYTES])
{
	if (head[0] != TLS_DATA || head[1] != TLS_MAJOR_VERSION || head[2] > TLS_MAJOR_VERSION)
		return 0;
	return TLS_RECORD_HEADER_BYTES + (head[3] << 8 | head[4]);
}
