// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/handler.h"

#include <signal.h>

#define BIT_OF(signal) (1ULL << ((signal)-1))

/*
 * The first call of signal.Notify starts a thread that blocks every signal but those that were
 * asked for, and those that would end the program. So if it blocks all the others, the program has
 * asked for one of those. A program that has asked for USR1, say, may want nothing else.
 */
bool mask_is_of_go_notify(uint64_t blocked_signals)
{
	const uint64_t fatal = BIT_OF(SIGHUP) | BIT_OF(SIGINT) | BIT_OF(SIGQUIT) | BIT_OF(SIGTERM) |
			       BIT_OF(SIGSEGV);
	const uint64_t others = BIT_OF(SIGUSR1) | BIT_OF(SIGUSR2) | BIT_OF(SIGALRM) |
				BIT_OF(SIGWINCH) | BIT_OF(SIGIO);

	return (blocked_signals & (fatal | others)) == others;
}

/* Python leaves TERM alone unless a script asks for it. */
enum term_handler program_term_handler(const struct program *program, bool has_go_notify)
{
	const char *pythons[] = { "python", "pypy" };

	if (!program_catches(program, SIGTERM))
		return HANDLER_NONE;
	if (has_go_notify ||
	    program_is_among(program, &(struct words){ .items = pythons, .count = 2 }))
		return HANDLER_OWN;
	return HANDLER_UNKNOWN;
}
