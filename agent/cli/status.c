// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/status.h"

#include "base/duration.h"
#include "base/explain.h"
#include "cli/verbs.h"
#include "join/status.h"
#include "profile/choice.h"
#include "report/json.h"
#include "report/libraries.h"
#include "report/plain.h"
#include "sys/procs.h"
#include "sys/rights.h"

static int callers_mark(const struct cgroup *group, struct process_list *processes)
{
	unsigned long long self = getpid();

	return procs_list(group, &(struct ids){ .items = &self, .count = 1 }, processes);
}

void libraries_find(const struct cgroup *group, struct tls_inventory *libraries)
{
	AUTO(process_list_free) struct process_list processes = {};

	callers_mark(group, &processes);
	tls_inventory_take(libraries, &processes);
	if (libraries->count)
		tls_inventory_restrict(libraries,
				       (struct tls_obstacles){ .reading = rights_probe_obstacle(),
							       .editing = rights_edit_obstacle() });
}

/* The time between the two samples goes into the search for TLS libraries. */
static int sample_over_a_window(struct target *target, struct tls_inventory *libraries)
{
	AUTO(process_list_free) struct process_list processes = {};
	int err = target_trace_writes(target) ?: target_sample(target, 0);
	uint64_t due_ns = clock_now_ns() + STATUS_WINDOW_NS;

	if (err || !target_snapshot(target)->counts.processes)
		return err;
	target_survey_tls(target);
	libraries_find(target_cgroup(target), libraries);
	usleep(time_until(due_ns, clock_now_ns()) / 1000);
	callers_mark(target_cgroup(target), &processes);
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
	if (!err)
		explain(group->name, "profile: %s", profile_choice_explain(&choice, options).text);
	*name = profile_choice_name(&choice);
	return err ?: target_open(opened, observer, group, &filled);
}

static void status_print(const struct options *options, struct json_object *json, const char *text,
			 const struct tls_inventory *libraries)
{
	if (options->json) {
		libraries_set(json, libraries);
		puts(json_line(json));
	} else if (!options->quiet) {
		fputs(text, stdout);
		libraries_write(stdout, libraries);
	}
}

struct answer status_ask(struct residents *residents, const struct cgroup *group,
			 const struct options *options)
{
	struct drain_request request = { *options, clock_now_ns(), .has_env = true,
					 .env = exec_env_own(group) };

	return residents_ask(residents, &request, group);
}

/* Returns false if no resident agent has answered. */
static bool status_relay(struct residents *residents, const struct cgroup *group,
			 const struct options *options)
{
	AUTO(tls_inventory_free) struct tls_inventory libraries = {};
	AUTO(answer_free) struct answer answer = status_ask(residents, group, options);

	if (answer.offer != OFFER_STATUS)
		return false;
	if (json_text(answer.reply, "warning"))
		log_note("warning: %s", json_text(answer.reply, "warning"));
	libraries_find(group, &libraries);
	status_print(options, json_get(answer.reply, "report"), json_text(answer.reply, "text"),
		     &libraries);
	return true;
}

static int status_take(struct observer *observer, const struct cgroup *group,
		       const struct options *options)
{
	AUTO(target_close) struct target *target = NULL;
	AUTO(service_status_free) struct service_status status = { .state = STATE_SERVING };
	AUTO(tls_inventory_free) struct tls_inventory libraries = {};
	AUTO_JSON struct json_object *json = NULL;
	AUTO_FREE char *text = NULL;
	struct string profile;
	int err = target_open_with_profile(&target, observer, group, options, &profile);

	err = err ?: sample_over_a_window(target, &libraries) ?: status_read(target, &status);
	if (err)
		return err;
	status.profile = profile;
	json = json_status(group->name, &status, target_snapshot(target));
	text = plain_status(group->name, &status, target_snapshot(target));
	status_print(options, json, text, &libraries);
	return 0;
}

int verb_status(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	AUTO(cgroup_close) struct cgroup group = {};
	AUTO(residents_free) struct residents residents = { .use = OBSERVER_SAMPLES };
	int code = cli_open_target(&group, options);

	if (code)
		return code;
	if (rights_check_capabilities(VERB_STATUS))
		return report_failure(EXIT_ERROR);
	if (status_relay(&residents, &group, options))
		return EXIT_SUCCESS;
	if (residents_load_observer(&residents) || status_take(residents.observer, &group, options))
		return report_failure(EXIT_ERROR);
	return EXIT_SUCCESS;
}
