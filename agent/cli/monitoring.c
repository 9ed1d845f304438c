// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Opens the monitor that `top` and `serve` both use. */
#include <sys/resource.h>

#include "cli/verbs.h"
#include "sys/rights.h"

/* A service takes a few descriptors, and a pod a dozen more. */
static void descriptors_raise_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int monitor_add_listed(struct monitor *monitor, const struct options *options,
			      const struct listed *listed)
{
	struct options one = { .verb = VERB_STATUS, .under = options->under };
	AUTO(cgroup_close) struct cgroup target = {};
	int code;

	options_set(&one, listed->id, listed->text);
	code = cli_open_target(&target, &one);
	return code ?: monitor_add(monitor, &target) ? report_failure(EXIT_USAGE) : 0;
}

int monitoring_open(struct monitoring *monitoring, const struct options *options)
{
	/* A drain that `serve` leads needs the packet programs, even if watching does not. */
	bool only_samples = options->no_follow && options->verb == VERB_TOP;
	int code = 0;

	descriptors_raise_limit();
	if (resolve_top(&monitoring->top, options) ||
	    rights_check_capabilities(options->kubernetes ? VERB_SERVE : VERB_STATUS) ||
	    observer_open(&monitoring->observer,
			  only_samples ? OBSERVER_SAMPLES : OBSERVER_WATCHES))
		return report_failure(EXIT_ERROR);
	monitoring->monitor = monitor_new(monitoring->observer, &monitoring->top, options);
	for (size_t i = 0; i < options->listed_count && !code; i++)
		if (option_names_target(options->listed[i].id))
			code = monitor_add_listed(monitoring->monitor, options,
						  &options->listed[i]);
	return code;
}

void monitoring_close(struct monitoring *monitoring)
{
	monitor_free(&monitoring->monitor);
	observer_close(&monitoring->observer);
	cgroup_close(&monitoring->top);
}
