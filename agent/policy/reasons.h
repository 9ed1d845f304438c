/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Puts into words why a connection or a job counts, or does not, for --verbose. */
#pragma once

#include "abi/reason.h"
#include "abi/rules.h"
#include "base/text.h"

/* Returns a text such as "counts, as a request has no reply yet". */
const char *conn_reason_text(enum conn_reason reason);

/* The same for one connection, with the rule that applies, its protocol and its latest request. */
struct string conn_reason_string(const struct explained_conn *conn, const struct endpoint *peer,
				 const struct rules *rules);

/* Whether the scan has judged it as an inbound TCP connection, so that it has a conn_reason. */
bool work_is_tcp_connection(const struct found_work *work);

/* Returns a name for other work, which stays the same from one sample to the next. */
struct string work_topic(const struct found_work *work);
/* Returns why work of that kind counts, or why it is only listed. */
const char *work_reason_text(const struct found_work *work, bool holds);

/*
 * A path may hold a token or a name, and either may look like a word. So this keeps only tiny
 * segments, and the first longer one if that is a plain word. It puts * for each of the others.
 */
struct string path_masked(const char *path);
