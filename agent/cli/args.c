// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* We avoid getopt_long(), because it accepts abbreviations, which each new option would break. */
#include "cli/args.h"

#include <limits.h>
#include <string.h>

#include "base/auto.h"
#include "base/memory.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "options/pod_rules.h"

static int flag_unknown(const char *typed, const char *name, enum verb verb)
{
	struct suggestion near = { .typed = name };

	for (int id = 0; id < OPTIONS; id++)
		if (option_applies(id, verb))
			suggestion_offer(&near, option_specs[id].name);
	if (near.best)
		return fail(-EINVAL, "unknown option %.80s: did you mean --%s?", typed, near.best);
	return fail(-EINVAL, "unknown option %.80s: see `ebbtide %s --help`", typed,
		    verb_names[verb]);
}

/* Returns -1 unless `typed` is the short form of an option, such as -v. */
static int letter_find(const char *typed)
{
	for (int id = 0; id < OPTIONS; id++)
		if (typed[1] && typed[1] == option_specs[id].letter && !typed[2])
			return id;
	return -1;
}

/* Returns how many arguments it took. */
static int flag_parse(struct options *options, char **argv)
{
	const char *typed = argv[0], *start = typed + strspn(typed, "-");
	const char *value = strchr(start, '=');
	AUTO_FREE char *name = must(strndup(start, strcspn(start, "=\r")));
	int id = start == typed + 2 ? option_find(name) : letter_find(typed);

	if (id < 0)
		return flag_unknown(typed, name, options->verb);
	if (!option_applies(id, options->verb))
		return fail(-EINVAL, "--%s is not an option of %s: see `ebbtide %s --help`", name,
			    verb_names[options->verb], verb_names[options->verb]);

	if (option_specs[id].type == TYPE_SWITCH && value)
		return fail(-EINVAL, "--%s takes no value: write it alone, or leave it out", name);
	if (option_specs[id].type == TYPE_SWITCH)
		return options_set(options, id, "") ?: 1;
	if (option_names_target(id) && options->given[id] &&
	    !verb_takes_many_targets(options->verb))
		return fail(-EINVAL, "--%s is given twice: name one target", name);
	if (value)
		return options_set(options, id, value + 1) ?: 1;
	/* An unset shell variable leaves the next flag where the value should be. */
	if (!argv[1] || text_starts_with(argv[1], "--"))
		return fail(-EINVAL, "--%s needs a value: --%s %s", name, name,
			    option_specs[id].value);
	return options_set(options, id, argv[1]) ?: 2;
}

static int stray_refuse(const char *word, enum verb verb)
{
	/* A word processor turns dashes into U+2010 to U+2015, or U+2212. */
	if (text_starts_with(word, "\xe2\x80") || text_starts_with(word, "\xe2\x88\x92"))
		return fail(-EINVAL,
			    "'%.80s' starts with a typographic dash or quote: type it again "
			    "in plain characters",
			    word);
	if (!option_applies(OPTION_CGROUP, verb))
		return fail(-EINVAL, "unexpected argument '%.80s': see `ebbtide %s --help`", word,
			    verb_names[verb]);
	return fail(-EINVAL,
		    "unexpected argument '%.80s': name a target with a flag such as --cgroup or "
		    "--unit, and "
		    "quote a value that has spaces",
		    word);
}

static int target_options_check(const struct options *options)
{
	int count = options_count_targets(options);

	if (count < 0)
		return count;
	if (count && options->kubernetes)
		return fail(-EINVAL, "--kubernetes takes no target: choose pods with --watch-pods");
	if (verb_takes_many_targets(options->verb))
		return 0;
	if (count != 1 && (count || options->verb != VERB_DOCTOR))
		return fail(-EINVAL,
			    "%s needs %s target: --cgroup PATH, --pid N, --unit NAME, "
			    "--container NAME, --pod UID%s",
			    verb_names[options->verb], count ? "exactly one" : "a",
			    options->verb == VERB_RESUME ? ", --self or --all" : " or --self");
	if (options->under && !options->unit && !options->container && !options->pod)
		return fail(-EINVAL, "--under does nothing without --unit, --container or --pod");
	return 0;
}

int args_parse(struct invocation *invocation, enum verb verb, char **argv)
{
	struct options *options = &invocation->options;
	static char directory[PATH_MAX];

	options->verb = verb;
	options->directory = getcwd(directory, sizeof(directory));
	options->in_pod = getenv("KUBERNETES_SERVICE_HOST");
	while (*argv && !invocation->command) {
		int taken = 1;

		if (verb == VERB_RUN && !strcmp(*argv, "--"))
			invocation->command = argv + 1;
		else if (**argv == '-')
			taken = flag_parse(options, argv);
		else if (verb == VERB_RUN)
			invocation->command = argv;
		else if (verb == VERB_PLAN && !invocation->plan_action)
			invocation->plan_action = *argv;
		else if (verb == VERB_PLAN && !invocation->plan_file)
			invocation->plan_file = *argv;
		else if (verb == VERB_PROFILES && !invocation->profile_name &&
			 strcmp(*argv, "\r") != 0)
			invocation->profile_name = *argv;
		else if (strcmp(*argv, "\r") != 0)
			taken = stray_refuse(*argv, verb);
		if (taken < 0)
			return taken;
		if (options->help || options->help_all)
			return 0;
		argv += taken;
	}

	if (verb == VERB_RUN && (!invocation->command || !*invocation->command))
		return fail(-EINVAL, "run needs a command: ebbtide run -- COMMAND");
	if (option_applies(OPTION_CGROUP, verb) && target_options_check(options))
		return -EINVAL;
	if (options_complete(options) || node_options_check(options, profile_check_name))
		return -EINVAL;
	return profile_option_read(options, &invocation->profile);
}
