// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

#include "base/escape.h"
#include "cli/verbs.h"
#include "drain/suspension.h"
#include "join/cancel.h"
#include "join/lock.h"
#include "sys/rights.h"
#include "sys/statedir.h"

/* Adds the cgroup's name to `resumed` if it was gated. */
static int resume_one(uint64_t id, struct json_object *resumed)
{
	AUTO(service_status_free) struct service_status drain = {};
	bool suspending = lock_peek(id, &drain) && drain.verb == VERB_SUSPEND;
	struct string name = suspending ? drain.cgroup : suspension_cgroup(id);
	AUTO_FREE char *text = text_for_json(name.text);
	int err = suspending ? suspend_cancel(id) : 0;
	int lifted = suspension_lift(id);

	if (err)
		return err;
	if (lifted > 0 || (!lifted && suspending))
		json_object_array_add(resumed, must(json_object_new_string(text)));
	return lifted;
}

static int list_for_target(const struct cgroup *group, struct ids *targets, struct ids *above)
{
	AUTO(service_status_free) struct service_status drain = {};
	bool draining = lock_peek(group->id, &drain);

	if (draining && (drain.verb == VERB_STOP || drain.verb == VERB_RUN))
		return fail(-EBUSY,
			    "pid %d is stopping %s, and resume does not cancel a stop: interrupt "
			    "it with Ctrl-C or `kill`, and then resume",
			    drain.pid, group->name);
	suspension_sweep(group);
	suspension_list_near(group, targets, above);
	return 0;
}

/* A gate further up is not ours to open, as it covers other cgroups too. */
static int above_check(const struct cgroup *group, const struct options *options)
{
	AUTO(observer_close) struct observer *observer = NULL;
	AUTO(target_close) struct target *target = NULL;
	AUTO(service_status_free) struct service_status status = {};
	int gated = observer_open(&observer, OBSERVER_SAMPLES);

	gated = gated ?: target_open(&target, observer, group, options);
	gated = gated ?: target_sample(target, 0);
	gated = gated ?: suspension_read(target, &status);
	if (gated <= 0)
		return gated;
	return fail(
		-EBUSY,
		"%s is still gated as a part of %s: resume that cgroup to let new connections in",
		group->name, status.cgroup.text);
}

static int resume_each(const struct ids *targets, struct json_object *resumed)
{
	int code = EXIT_SUCCESS;

	/* One failure must not keep the other targets gated. */
	vector_each(id, targets)
		if (resume_one(*id, resumed) < 0)
			code = report_failure(EXIT_ERROR);
	return code;
}

int resume_cgroup(const struct cgroup *group, const struct options *options,
		  struct json_object *resumed)
{
	AUTO(ids_free) struct ids targets = {};
	AUTO(ids_free) struct ids above = {};
	int code;

	if (list_for_target(group, &targets, &above))
		return report_failure(EXIT_ERROR);
	code = resume_each(&targets, resumed);
	return above.count && above_check(group, options) ? report_failure(EXIT_ERROR) : code;
}

void resumed_print(struct json_object *result, const struct options *options, const char *target,
		   int code)
{
	struct json_object *resumed = json_get(result, "resumed");

	if (options->json)
		puts(json_line(result));
	if (options->json || options->quiet)
		return;
	if (!json_object_array_length(resumed) && code == EXIT_SUCCESS)
		log_note("%s %s suspended, so there is nothing to reopen", target ?: "nothing",
			 target ? "is not" : "is");
	for (size_t i = 0; i < json_object_array_length(resumed); i++) {
		AUTO_FREE char *name = text_for_terminal(
			json_object_get_string(json_object_array_get_idx(resumed, i)));

		printf("%s: resumed\n", name);
	}
}

int verb_resume(struct invocation *invocation)
{
	const struct options *options = &invocation->options;
	AUTO(cgroup_close) struct cgroup group = {};
	AUTO(ids_free) struct ids all = {};
	AUTO_JSON struct json_object *result = json_new();
	struct json_object *resumed = json_set_list(result, "resumed");
	int code = options->all ? EXIT_SUCCESS : cli_open_target(&group, options);

	if (code)
		return code;
	if (rights_check_capabilities(VERB_RESUME) || statedir_prepare())
		return report_failure(EXIT_ERROR);
	if (options->all) {
		suspension_list(&all);
		lock_list(&all);
	}
	code = options->all ? resume_each(&all, resumed) : resume_cgroup(&group, options, resumed);
	resumed_print(result, options, group.name, code);
	return code;
}
