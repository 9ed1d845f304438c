/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "options/options.h"

void help_print_all(void);
void help_print_verb(enum verb verb);
