/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Says what a stop would know exactly, and what it would have to guess and why. */
#pragma once

#include "policy/advice.h"

struct certainty {
	struct sentences exact;
	struct sentences guessed;
};

struct certainty certainty_describe(const struct forecast *forecast);
void certainty_free(struct certainty *certainty);
