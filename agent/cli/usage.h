/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the help says about each verb. The options' words are in the option table. */
#pragma once

#include "options/options.h"

#define EXAMPLES_MAX 3

struct example {
	const char *arguments; /* NULL after the last example */
	const char *comment;
};

struct usage {
	const char *operands;
	const char *summary;
	const char *description;
	struct example examples[EXAMPLES_MAX];
};

extern const struct usage overview_usage;
extern const struct usage verb_usages[VERBS];
