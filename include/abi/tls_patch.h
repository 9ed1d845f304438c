/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the probe that edits inside TLS shares with the tracer, which writes under lockdown. */
#pragma once

#include <linux/types.h>

#define TLS_PATCH_BYTES_MAX 512
#define TLS_PATCHES_MAX 256

/* SIGURG and SIGWINCH are ignored by default. A thread stops for the first that is not caught. */
#define TLS_PATCH_SIGNAL 23
#define TLS_PATCH_SPARE_SIGNAL 28

/* A value of `tls_patches`, whose key is the thread that has stopped to have it written. */
struct tls_patch {
	__u64 session[2]; /* its struct tls_key */
	__u64 probe_pc;
	__u64 address;
	__u64 bytes;
	__u8 original[TLS_PATCH_BYTES_MAX];
	__u8 edited[TLS_PATCH_BYTES_MAX];
};

/* An entry of `tls_writers`: a thread that writes responses, and would not stop for the tracer. */
struct tls_writer {
	__u32 tid;
	__u32 blocks_signal;
};
