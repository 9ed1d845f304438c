// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/typos.h"

#include <ctype.h>
#include <string.h>

#include "base/auto.h"
#include "base/suggestion.h"
#include "cli/help.h"

#define DASH_BYTES 3

/* These are U+2010 to U+2015, and U+2212. */
bool word_has_typographic_lead(const char *word)
{
	return (text_starts_with(word, "\xe2\x80") && word[2] &&
		strchr("\x90\x91\x92\x93\x94\x95", word[2])) ||
	       text_starts_with(word, "\xe2\x88\x92");
}

/* Returns the word without its leading dashes and its =VALUE, and with plain hyphens. Free it. */
static char *name_extract(const char *typed)
{
	char *name = text_trimmed(typed), *end = name;

	for (const char *at = name; *at && *at != '=';) {
		bool is_typographic = word_has_typographic_lead(at);
		char letter = (char)(is_typographic ? '-' : *at);

		if (letter != '-' || end > name)
			*end++ = letter;
		at += is_typographic ? DASH_BYTES : 1;
	}
	*end = '\0';
	return name;
}

int verb_refuse(const char *typed)
{
	static const char *const lone_flags[] = { "help", "help-all", "version", "verbose" };
	AUTO_FREE char *name = name_extract(typed);
	struct suggestion verb = { .typed = name }, flag = { .typed = name };
	bool is_flag = *typed == '-' || word_has_typographic_lead(typed);
	struct string question;

	for (int each = 0; each < VERBS; each++)
		suggestion_offer(&verb, verb_names[each]);
	for (size_t i = 0; i < ARRAY_SIZE(lone_flags); i++)
		suggestion_offer(&flag, lone_flags[i]);

	question = suggestion_question(&verb, "");
	if (!*question.text || (is_flag && verb_find(name) < 0))
		question = suggestion_question(&flag, "--");
	if (*question.text)
		return fail(-EINVAL, "unknown %s '%.80s': %s", is_flag ? "option" : "verb", typed,
			    question.text);
	if (is_flag)
		return fail(-EINVAL,
			    "the verb comes first, and options such as '%.80s' after it: "
			    "see `ebbtide --help`",
			    typed);
	return fail(-EINVAL, "unknown verb '%.80s': the verbs are %s. See `ebbtide --help`", typed,
		    words_join(verb_names, VERBS, "", "and").text);
}

/* Whether `rest`, which follows the option's name with no space, is a value for it. */
static bool value_is_glued(enum option_id id, const char *rest)
{
	enum option_type type = option_specs[id].type;
	struct options scratch = {};

	if (type == TYPE_SWITCH || !*rest || strchr("-_", *rest))
		return false;
	/* Any letters would do for a text, but --podman does not mean --pod man. */
	if (type == TYPE_TEXT || type == TYPE_LIST)
		return !isalpha((unsigned char)*rest);
	return strchr(" :", *rest) || !options_set(&scratch, id, rest);
}

/* Guesses among the verb's own options. The string is empty if there is no good guess. */
static struct string own_option_question(const char *name, enum verb verb)
{
	struct suggestion near = { .typed = name };
	const char *stem = NULL;
	struct string question;

	for (int id = 0; id < OPTIONS; id++) {
		const char *known = option_specs[id].name;
		const char *rest =
			strncasecmp(name, known, strlen(known)) ? "" : name + strlen(known);

		if (!option_applies(id, verb))
			continue;
		if (value_is_glued(id, rest))
			return string_format("did you mean --%s=%.80s?", known,
					     rest + strspn(rest, " :"));
		if (*rest == '-')
			stem = known;
		suggestion_offer(&near, known);
	}
	question = suggestion_question(&near, "--");
	return *question.text || !stem ? question : string_format("did you mean --%s?", stem);
}

static struct string other_verbs_string(enum option_id id, enum verb verb)
{
	return string_format("--%s is not an option of %s, only of %s", option_specs[id].name,
			     verb_names[verb], help_verbs_of(id).text);
}

static struct string flag_advice(const char *name, enum verb verb)
{
	struct suggestion any = { .typed = name };
	struct string question = own_option_question(name, verb);

	for (int id = 0; id < OPTIONS; id++)
		suggestion_offer(&any, option_specs[id].name);
	if (any.best && (!*question.text || !any.distance) &&
	    !option_applies(option_find(any.best), verb))
		return other_verbs_string(option_find(any.best), verb);
	if (*question.text)
		return question;
	if (!strcmp(name, "version"))
		return string_format("`ebbtide --version` takes no verb");
	return string_format("`ebbtide %s --help-all` lists the options", verb_names[verb]);
}

int flag_refuse(const char *typed, enum verb verb)
{
	AUTO_FREE char *name = name_extract(typed);
	int id = option_find(name);

	if (id >= 0 && !option_applies(id, verb))
		return fail(-EINVAL, "%s", other_verbs_string(id, verb).text);
	if (word_has_typographic_lead(typed))
		return fail(-EINVAL, "'%.80s' starts with a typographic dash, not two hyphens: %s",
			    typed, flag_advice(name, verb).text);
	/* A guess from one letter could mislead: -n is a dry run in other tools, and not --now. */
	if (strlen(typed) == 2 && isalpha((unsigned char)typed[1]) && !strchr("qjvhVH", typed[1]))
		return fail(-EINVAL,
			    "unknown option %s: the only short options are -v and -h. See "
			    "`ebbtide %s --help`",
			    typed, verb_names[verb]);
	return fail(-EINVAL, "unknown option %.80s: %s", typed, flag_advice(name, verb).text);
}

int operand_refuse(const char *typed, enum verb verb)
{
	AUTO_FREE char *name = name_extract(typed);
	int id = option_find(name);

	if (text_starts_with(typed, "\xe2\x80"))
		return fail(-EINVAL,
			    "'%.80s' starts with a typographic quote or space: type it again "
			    "in plain characters",
			    typed);
	if (id >= 0 && option_applies(id, verb))
		return fail(-EINVAL, "unexpected argument '%.80s': did you mean --%s?", typed,
			    name);
	if (!option_applies(OPTION_CGROUP, verb))
		return fail(-EINVAL, "unexpected argument '%.80s': see `ebbtide %s --help`", typed,
			    verb_names[verb]);
	return fail(-EINVAL,
		    "unexpected argument '%.80s': name a target with an option such as --unit, "
		    "--container or --cgroup, and quote a value that has spaces",
		    typed);
}
