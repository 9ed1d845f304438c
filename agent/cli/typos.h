/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each of these fails with a message that says what the word was probably meant to be. */
#pragma once

#include "options/options.h"

int verb_refuse(const char *typed);

/* The word begins with a dash, and is not an option of this verb. */
int flag_refuse(const char *typed, enum verb verb);

/* The verb takes no operand, or no more of them. */
int operand_refuse(const char *typed, enum verb verb);

/* A word processor turns a hyphen, or two, into another kind of dash. */
bool word_has_typographic_lead(const char *word);
