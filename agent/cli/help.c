// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/help.h"

#include <stdio.h>

#define SUMMARY_COLUMN 28

static const struct {
	const char *operands;
	const char *summary;
} verbs[VERBS] = {
	[VERB_STOP] = { "TARGET", "gate, wait for what is in flight, signal, and kill if need be" },
	[VERB_WAIT] = { "TARGET", "wait for what is in flight; never signal, and leave no gate" },
	[VERB_RUN] = { "-- COMMAND",
		       "run it in a cgroup of its own; stop it on SIGTERM or SIGINT" },
	[VERB_SUSPEND] = { "TARGET", "gate and wait, and stay gated" },
	[VERB_RESUME] = { "TARGET", "reopen what was suspended or left gated" },
	[VERB_STATUS] = { "TARGET", "show what is in flight now" },
	[VERB_TOP] = { "[TARGET...]", "show it live, for those or for every service" },
	[VERB_SERVE] = { "[TARGET...]",
			 "serve it to Prometheus; with --kubernetes, answer preStop hooks" },
	[VERB_PLAN] = { "run|check|show|status|resume FILE", "shut several things down in order" },
	[VERB_PROFILES] = { "[NAME]",
			    "list the programs that it knows, or print what it knows of one" },
	[VERB_DOCTOR] = { "[TARGET]",
			  "check what this machine supports, and a target's TLS library" },
};

void help_print_all(void)
{
	puts("ebbtide drains an unmodified service before it is stopped.\n\nUsage:");
	for (int verb = 0; verb < VERBS; verb++) {
		int width = printf("  ebbtide %s %s", verb_names[verb], verbs[verb].operands);

		printf("%s%*s%s\n", width < SUMMARY_COLUMN ? "" : "\n",
		       SUMMARY_COLUMN - (width < SUMMARY_COLUMN ? width : 0), "",
		       verbs[verb].summary);
	}
	puts("\nTARGET is --cgroup PATH, --pid N, --unit NAME, --container ID, --pod UID or "
	     "--self,\n"
	     "with the cgroups below it. "
	     "`ebbtide VERB --help` lists a verb's options.\n\n"
	     "Exit: 0 drained, 1 error, 2 bad usage, 3 forced, 4 not drained and still running.");
}

void help_print_verb(enum verb verb)
{
	printf("Usage: ebbtide %s [OPTION...] %s\n  %s\n\nOptions:\n", verb_names[verb],
	       verbs[verb].operands, verbs[verb].summary);
	for (int id = 0; id < OPTIONS; id++) {
		const struct option_spec *spec = &option_specs[id];

		if (option_applies(id, verb))
			printf("  --%s%s%s\n      %s\n", spec->name, spec->value ? " " : "",
			       spec->value ?: "", spec->help);
	}
	if (option_applies(OPTION_TIMEOUT, verb))
		puts("\nD is a duration: 30 (seconds), 500ms, 1.5s, 2min, 1m30s, 1h.");
}
