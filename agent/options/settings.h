/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes options back as flags, with their defaults filled in, for --verbose. */
#pragma once

#include "options/options.h"

/* It leaves out --reason, which is free text. Free the result. */
char *options_settings(const struct options *options);
