/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "base/text.h"
#include "options/options.h"

/* Each of these two fits a screen. */
void help_print_overview(void);
void help_print_verb(enum verb verb);

/* These are --help-all. The man page and the completions are made from the first. */
void help_print_everything(void);
void help_print_verb_in_full(enum verb verb);

/* Returns the verbs that take the option, as in "stop, wait and run". */
struct string help_verbs_of(enum option_id id);
