/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names a connection's protocol and request, for a report. */
#pragma once

#include "abi/target.h"
#include "conn/tracker.h"

static __always_inline void work_describe(struct found_work *work, const struct parser *parser,
					  const struct summary *summary)
{
	work->protocol = summary->protocol;
	work->is_exact = summary->is_exact;
	work->is_in_tls = parser && parser->depth;
	work->is_silent = !parser;
	/* Only the latest request line is kept, and in a pipeline that is not the oldest. */
	if (parser && work->count == 1 && summary->has_request_line)
		__builtin_memcpy(work->name, &parser->line, sizeof(parser->line.text));
}
