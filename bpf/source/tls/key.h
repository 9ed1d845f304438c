/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* Names a library's end of a TLS connection: an `SSL *` or a `*tls.Conn`, in one process. */
struct tls_key {
	__u64 object;
	__u64 process;
};

static inline bool tls_keys_equal(const struct tls_key *a, const struct tls_key *b)
{
	return a->object == b->object && a->process == b->process;
}
