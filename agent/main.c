// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <string.h>

#include "base/duration.h"
#include "cli/help.h"
#include "cli/typos.h"
#include "cli/verbose.h"
#include "cli/verbs.h"

static int (*const verbs[VERBS])(struct invocation *) = {
	[VERB_STOP] = verb_drain,	 [VERB_WAIT] = verb_drain,    [VERB_RUN] = verb_run,
	[VERB_SUSPEND] = verb_drain,	 [VERB_RESUME] = verb_resume, [VERB_STATUS] = verb_status,
	[VERB_TOP] = verb_top,		 [VERB_SERVE] = verb_serve,   [VERB_PLAN] = verb_plan,
	[VERB_PROFILES] = verb_profiles, [VERB_DOCTOR] = verb_doctor,
};

/*
 * If stdin, stdout or stderr stayed closed, one of our files would get its descriptor number, and
 * our messages would be written into that file.
 */
static void stdio_fill_closed(void)
{
	int fd;

	do {
		fd = open("/", O_PATH | O_CLOEXEC);
	} while (fd >= 0 && fd <= STDERR_FILENO);
	fd_close(&fd);
}

/* A script that was saved on Windows ends each line with a CR. */
static bool word_is(const char *word, const char *known)
{
	AUTO_FREE char *trimmed = text_trimmed(word);

	return !strcmp(trimmed, known);
}

static int verb_parse(const char *word)
{
	AUTO_FREE char *trimmed = text_trimmed(word);
	int verb = verb_find(trimmed);

	return verb < 0 ? verb_refuse(word) : verb;
}

/* Takes the words that may come before the verb, and returns the rest. */
static char **leading_words_parse(struct options *options, char **argv)
{
	for (; *argv; argv++) {
		if (word_is(*argv, "-v") || word_is(*argv, "--verbose"))
			options->verbose = true;
		else if (word_is(*argv, "help") || word_is(*argv, "--help") || word_is(*argv, "-h"))
			options->help = true;
		else if (word_is(*argv, "--help-all") || (options->help && word_is(*argv, "--all")))
			options->help_all = true;
		else
			break;
	}
	return argv;
}

static int verbless_run(const struct options *options)
{
	if (options->help_all) {
		help_print_everything();
	} else if (options->help) {
		help_print_overview();
	} else {
		log_error("no verb given%s: see `ebbtide --help`",
			  options->verbose ? " (-v is --verbose, not --version)" : "");
		return EXIT_USAGE;
	}
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct invocation invocation = { .launched_ns = clock_now_ns() };
	struct options *options = &invocation.options;
	char **words = leading_words_parse(options, argv + (argc > 0));
	int verb;

	stdio_fill_closed();
	if (!*words)
		return verbless_run(options);
	if (word_is(*words, "--version")) {
		puts("ebbtide " EBBTIDE_VERSION);
		return EXIT_SUCCESS;
	}

	verb = verb_parse(*words);
	if (verb < 0 || args_parse(&invocation, verb, words + 1))
		return report_refusal(EXIT_USAGE);
	if (options->help || options->help_all) {
		(options->help_all ? help_print_verb_in_full : help_print_verb)(verb);
		return EXIT_SUCCESS;
	}
	log_set_quiet(invocation.options.quiet);
	verbose_begin(&invocation);
	return verbs[verb](&invocation);
}
