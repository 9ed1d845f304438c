// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <string.h>

#include "base/duration.h"
#include "base/suggestion.h"
#include "cli/help.h"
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

static int verb_unknown(const char *typed)
{
	struct suggestion near = { .typed = typed };

	for (int verb = 0; verb < VERBS; verb++)
		suggestion_offer(&near, verb_names[verb]);
	if (*typed == '-')
		log_error("the verb comes first, as in `ebbtide stop %.80s`: see `ebbtide --help`",
			  typed);
	else if (near.best)
		log_error("unknown verb '%.80s': did you mean %s?", typed, near.best);
	else
		log_error("unknown verb '%.80s': see `ebbtide --help`", typed);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	struct invocation invocation = { .launched_ns = clock_now_ns() };
	int verb;

	stdio_fill_closed();
	for (; argc > 1 && (!strcmp(argv[1], "-v") || !strcmp(argv[1], "--verbose"));
	     argc--, argv++)
		invocation.options.verbose = true;
	if (argc < 2) {
		log_error("no verb given: see `ebbtide --help`");
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("ebbtide " EBBTIDE_VERSION);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help") ||
	    !strcmp(argv[1], "--help-all")) {
		verb = argc > 2 ? verb_find(argv[2]) : -1;
		if (verb < 0)
			help_print_all();
		else
			help_print_verb(verb);
		return EXIT_SUCCESS;
	}

	verb = verb_find(argv[1]);
	if (verb < 0)
		return verb_unknown(argv[1]);
	if (args_parse(&invocation, verb, argv + 2))
		return report_failure(EXIT_USAGE);
	if (invocation.options.help || invocation.options.help_all) {
		help_print_verb(verb);
		return EXIT_SUCCESS;
	}
	log_set_quiet(invocation.options.quiet);
	log_set_debug(invocation.options.verbose || getenv("EBBTIDE_DEBUG"));
	if (invocation.options.dry_run) {
		log_error("this build cannot do --dry-run yet: nothing was done");
		return EXIT_ERROR;
	}
	return verbs[verb](&invocation);
}
