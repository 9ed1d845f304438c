// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/verbose.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/auto.h"
#include "base/log.h"
#include "base/log_verbose.h"
#include "options/settings.h"
#include "sys/lockdown.h"

void verbose_begin(const struct invocation *invocation)
{
	AUTO_FREE char *settings = NULL;
	struct utsname system = {};

	log_set_debug(invocation->options.verbose || getenv("EBBTIDE_DEBUG"));
	if (!invocation->options.verbose)
		return;
	log_set_start(invocation->launched_ns);
	uname(&system);
	log_debug("version " EBBTIDE_VERSION ", Linux %s on %s%s, pid %d, user %u", system.release,
		  system.machine, lockdown_is_on() ? " under lockdown" : "", getpid(), geteuid());
	settings = options_settings(&invocation->options);
	log_debug("settings: %s", settings);
}

void verbose_name_target(const struct cgroup *group, const struct options *options)
{
	if (!options->verbose)
		return;
	log_debug("target: %s (cgroup id %" PRIu64 ")", group->name, (uint64_t)group->id);
	log_set_subject(group->name);
}
