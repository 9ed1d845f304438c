/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The wording that the text and the JSON have in common. */
#pragma once

#include "base/text.h"
#include "policy/outcome.h"
#include "policy/work_words.h"

extern const char *const outcome_names[OUTCOME_ERROR + 1];
extern const char *const state_names[STATE_LEFT + 1];

/* Returns OUTCOME_ERROR for an unknown name. */
enum outcome outcome_find(const char *name);

/* Says in one sentence what a drain lost, or left in doubt. */
struct string certainty_string(const struct account *account, const struct works *doubts);

/* Returns advice for a drain that does not end, or an empty string. */
struct string hint_string(const struct drain_report *report);
