// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/suggestion.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define WORD_MAX 32
#define TYPED_MAX (WORD_MAX + 2)
/* Two edits turn one short word into quite another, such as `show` into `stop`. */
#define TWO_EDITS_LENGTH_MIN 6

static bool letters_match(char one, char other)
{
	return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* Computes the optimal string alignment distance, in which swapping two neighbours is one edit. */
static size_t edit_distance(const char *typed, const char *word)
{
	size_t rows = strnlen(typed, TYPED_MAX), columns = strnlen(word, WORD_MAX);
	size_t cost[TYPED_MAX + 1][WORD_MAX + 1] = {};

	for (size_t j = 0; j <= columns; j++)
		cost[0][j] = j;
	for (size_t i = 1; i <= rows; i++) {
		cost[i][0] = i;
		for (size_t j = 1; j <= columns; j++) {
			size_t replace =
				cost[i - 1][j - 1] + !letters_match(typed[i - 1], word[j - 1]);

			cost[i][j] = MIN(replace, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && letters_match(typed[i - 1], word[j - 2]) &&
			    letters_match(typed[i - 2], word[j - 1]))
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strnlen(suggestion->typed, TYPED_MAX + 1), distance;

	if (!length || length > TYPED_MAX)
		return;
	if (!strncasecmp(candidate, suggestion->typed, length)) {
		if (suggestion->completion_count < COMPLETIONS_MAX)
			suggestion->completions[suggestion->completion_count] = candidate;
		suggestion->completion_count++;
	}
	distance = edit_distance(suggestion->typed, candidate);
	if (distance > (strlen(candidate) < TWO_EDITS_LENGTH_MIN ? 1 : 2) || distance >= length)
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

struct string suggestion_question(const struct suggestion *suggestion, const char *lead)
{
	size_t count = suggestion->completion_count;
	bool is_exact = suggestion->best && !suggestion->distance;

	if (!is_exact && count && count <= COMPLETIONS_MAX)
		return string_format("did you mean %s?",
				     words_join(suggestion->completions, count, lead, "or").text);
	if (suggestion->best)
		return string_format("did you mean %s%s?", lead, suggestion->best);
	return (struct string){};
}

struct string suggestion_or(const struct suggestion *suggestion, const char *lead,
			    const char *advice)
{
	struct string question = suggestion_question(suggestion, lead);

	return *question.text ? question : string_format("%s", advice);
}

struct string words_join(const char *const *words, size_t count, const char *lead,
			 const char *conjunction)
{
	struct string last_separator = string_format(" %s ", conjunction), list = {};

	for (size_t i = 0; i < count; i++) {
		const char *separator = i + 1 < count ? ", " : last_separator.text;

		list = string_format("%s%s%s%s", list.text, i ? separator : "", lead, words[i]);
	}
	return list;
}
