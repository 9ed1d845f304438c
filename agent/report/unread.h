/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Says why a drain could not see inside TLS. Each function returns an empty string if it could. */
#pragma once

#include "base/text.h"
#include "policy/outcome.h"

/* Returns "OpenSSL 3.0.15", or an empty string if no library is known. */
struct string tls_library_string(const struct tls_status *tls);

/* Why the target's TLS library, or some process's, was not read. */
struct string unread_library_string(const struct drain_report *report);

/* Why this connection, which is encrypted or may be, was judged only by signs. */
struct string unread_work_string(const struct drain_report *report, const struct found_work *work);
