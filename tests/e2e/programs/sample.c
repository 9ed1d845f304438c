// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * sample OPTION...: follows a target as `run` does, and for each line on stdin prints what `status`
 * would. So a test need not wait for a drain's next line of progress. With `--tls read` among
 * the options, it reads inside TLS as `top` does.
 */
#include <stdio.h>
#include <string.h>

#include "base/duration.h"
#include "cli/args.h"
#include "observe/target.h"
#include "report/json.h"

/* `status` has no --tls, so it is taken out of the arguments. */
static bool tls_option_take(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i++) {
		bool reads = strcmp(argv[i + 1], "off") != 0;

		if (!strcmp(argv[i], "--tls")) {
			memmove(&argv[i], &argv[i + 2], (argc - i - 1) * sizeof(*argv));
			return reads;
		}
	}
	return false;
}

int main(int argc, char **argv)
{
	bool reads_tls = tls_option_take(argc, argv);
	struct invocation call = {};
	struct observer *observer;
	struct cgroup group = {};
	struct target *target;
	char line[8];

	log_set_debug(getenv("EBBTIDE_DEBUG") != NULL);
	if (args_parse(&call, VERB_STATUS, argv + 1) || cgroup_open(&group, call.options.cgroup) ||
	    observer_open(&observer, OBSERVER_TRACKS) ||
	    target_open(&target, observer, &group, &call.options) || target_track(target) ||
	    target_trace_writes(target)) {
		log_error("%s", failure_text());
		return EXIT_FAILURE;
	}
	if (reads_tls)
		target_watch_tls(target);
	while (fgets(line, sizeof(line), stdin) && !target_sample(target, clock_now_ns())) {
		AUTO_JSON struct json_object *json = json_status(
			group.name, &(struct service_status){}, target_snapshot(target));

		json_set_number(json, "active_ns", target_snapshot(target)->active_ns);
		json_set_number(json, "probed_processes",
				target_snapshot(target)->tls.probed_processes);
		json_set_text(json, "tls_reason", target_snapshot(target)->tls.reason);
		puts(json_line(json));
		fflush(stdout);
	}
	return EXIT_SUCCESS;
}
