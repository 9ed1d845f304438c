/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "profile/named.h"

struct invocation {
	struct options options;
	char **command; /* the command that `run` starts */
	const char *plan_action;
	const char *plan_file;
	const char *profile_name; /* the operand of `profiles` */
	struct catalog_entry profile; /* `options` borrow from it */
	uint64_t launched_ns;
};

/* `argv` starts after the verb. Any failure is bad usage. */
int args_parse(struct invocation *invocation, enum verb verb, char **argv);
