/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Chooses what a dry run advises. Following any of it must never lose work that the stop would have
 * kept without it, or that a plain SIGTERM would. So it only ever asks for more time, more evidence
 * or a word to the clients, and never for --protocol, --consumer, --ignore-* or a shorter wait.
 */
#pragma once

#include "policy/forecast.h"

struct sentences VECTOR(struct string);

static inline void sentences_free(struct sentences *sentences)
{
	vector_free(sentences);
}

/* Returns whole sentences, the most important first. */
struct sentences advice_choose(const struct forecast *forecast);
