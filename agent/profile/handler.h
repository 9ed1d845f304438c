/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What can be told of a program's handling of SIGTERM, where no profile says it. This does no I/O.
 */
#pragma once

#include "profile/program.h"

/* Each includes the one before. */
enum term_handler {
	HANDLER_NONE,
	HANDLER_UNKNOWN, /* Go, Node and Java catch TERM in any program, and nginx to exit at once
			  */
	HANDLER_OWN, /* the application has asked its runtime for TERM, as it would to drain */
};

/* Whether a thread with this signal mask is the one that Go keeps for a program that awaits TERM.
 */
bool mask_is_of_go_notify(uint64_t blocked_signals);

enum term_handler program_term_handler(const struct program *program, bool has_go_notify);
