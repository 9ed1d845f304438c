// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* We avoid getopt_long(), because it accepts abbreviations, which each new option would break. */
#include "cli/args.h"

#include <limits.h>
#include <string.h>

#include "base/auto.h"
#include "base/memory.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "cli/typos.h"
#include "options/pod_rules.h"

/* Returns -1 unless `typed` is the short form of an option, such as -v. */
static int letter_find(const char *typed)
{
	for (int id = 0; id < OPTIONS; id++)
		if (typed[1] && typed[1] == option_specs[id].letter &&
		    (!typed[2] || !strcmp(typed + 2, "\r")))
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

	if (id < 0 || !option_applies(id, options->verb))
		return flag_refuse(typed, options->verb);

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
		return fail(-EINVAL, "--under does nothing without --unit, --container or --pod: "
				     "it only narrows the search for those");
	return 0;
}

/* The catalog knows the names of profiles, but not the two other words that --profile takes. */
static int profile_read(struct invocation *invocation)
{
	struct suggestion near = { .typed = invocation->options.profile };
	int err = profile_option_read(&invocation->options, &invocation->profile);

	if (err != -ENOENT)
		return err;
	suggestion_offer(&near, "auto");
	suggestion_offer(&near, "none");
	return near.best ? option_refuse(OPTION_PROFILE, near.typed,
					 suggestion_question(&near, "").text) :
			   err;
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
		else if (**argv == '-' || word_has_typographic_lead(*argv))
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
			taken = operand_refuse(*argv, verb);
		/* Whoever asks for help gets it, whatever else is wrong with the rest. */
		if (taken < 0)
			return options->help || options->help_all ? 0 : taken;
		argv += taken;
	}

	if (options->help || options->help_all)
		return 0;
	if (verb == VERB_RUN && (!invocation->command || !*invocation->command))
		return fail(-EINVAL, "run needs a command: ebbtide run -- COMMAND");
	if (option_applies(OPTION_CGROUP, verb) && target_options_check(options))
		return -EINVAL;
	if (options_complete(options) || node_options_check(options, profile_check_name))
		return -EINVAL;
	return profile_read(invocation);
}
