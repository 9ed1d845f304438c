// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/status.h"
#include "base/duration.h"
#include "cli/verbs.h"
#include "profile/choice.h"
#include "report/json.h"
#include "report/libraries.h"
#include "report/plain.h"
#include "sys/procs.h"
#include "sys/rights.h"

#define STATUS_WINDOW_NS (200 * MS_NS)

/*
 * CPU use and file writes show only as a difference between two samples. The time between them
 * goes into the search for TLS libraries.
 */
static int sample_over_a_window(struct target *target, struct tls_inventory *libraries)
{
	AUTO(process_list_free) struct process_list processes = {};
	unsigned long long self = getpid();
	const struct ids callers = { .items = &self, .count = 1 };
	int err = target_trace_writes(target) ?: target_sample(target, 0);
	uint64_t due_ns = clock_now_ns() + STATUS_WINDOW_NS;

	if (err || !target_snapshot(target)->counts.processes)
		return err;
	procs_list(target_cgroup(target), &callers, &processes);
	target_survey_tls(target);
	tls_inventory_take(libraries, &processes);
	if (libraries->count)
		tls_inventory_restrict(libraries,
				       (struct tls_obstacles){ .reading = rights_probe_obstacle(),
							       .editing = rights_edit_obstacle() });
	usleep(time_until(due_ns, clock_now_ns()) / 1000);
	procs_list(target_cgroup(target), &callers, &processes);
	target_set_bystanders(target, &processes);
	return target_sample(target, clock_now_ns());
}

static int target_open_with_profile(struct target **opened, struct observer *observer,
				    const struct cgroup *group, const struct options *options,
				    struct string *name)
{
	AUTO(profile_choice_free) struct profile_choice choice = {};
	unsigned long long self = getpid();
	int err = profile_choose(&choice, options, group,
				 &(struct ids){ .items = &self, .count = 1 });
	struct options filled = profile_fill_options(choice.profile, options);

	if (*choice.warning.text)
		log_note("warning: %s", choice.warning.text);
	*name = profile_choice_name(&choice);
	return err ?: target_open(opened, observer, group, &filled);
}

int verb_status(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	AUTO(cgroup_close) struct cgroup group = {};
	AUTO(observer_close) struct observer *observer = NULL;
	AUTO(target_close) struct target *target = NULL;
	AUTO(service_status_free) struct service_status status = { .state = STATE_SERVING };
	AUTO(tls_inventory_free) struct tls_inventory libraries = {};
	struct string profile;
	int code = cli_open_target(&group, options);

	if (code)
		return code;
	if (rights_check_capabilities(VERB_STATUS) || observer_open(&observer, OBSERVER_SAMPLES) ||
	    target_open_with_profile(&target, observer, &group, options, &profile) ||
	    sample_over_a_window(target, &libraries))
		return report_failure(EXIT_ERROR);

	if (status_read(target, &status))
		return report_failure(EXIT_ERROR);
	status.profile = profile;

	if (options->json) {
		AUTO_JSON struct json_object *json =
			json_status(group.name, &status, target_snapshot(target));

		libraries_set(json, &libraries);
		puts(json_line(json));
	} else if (!options->quiet) {
		AUTO_FREE char *text = plain_status(group.name, &status, target_snapshot(target));

		fputs(text, stdout);
		libraries_write(stdout, &libraries);
	}
	return EXIT_SUCCESS;
}
