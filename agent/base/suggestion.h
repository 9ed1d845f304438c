/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the word that a typo was meant to be: offer it each candidate, then ask the question. */
#pragma once

#include <stddef.h>

#include "base/text.h"

#define COMPLETIONS_MAX 8

/* It borrows the candidates. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL if no candidate is near */
	size_t distance;
	const char *completions[COMPLETIONS_MAX]; /* the candidates that begin with `typed` */
	size_t completion_count; /* it may be more than the array holds */
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

/*
 * Returns "did you mean --signal or --signal-to?", where `lead` is "--". The string is empty if
 * there is no good guess.
 */
struct string suggestion_question(const struct suggestion *suggestion, const char *lead);

/* Returns that question or, if there is no good guess, `advice`. */
struct string suggestion_or(const struct suggestion *suggestion, const char *lead,
			    const char *advice);

/* Returns "a", "a or b" or "a, b or c", with `lead` before each word. */
struct string words_join(const char *const *words, size_t count, const char *lead,
			 const char *conjunction);
