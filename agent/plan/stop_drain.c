// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/stop_drain.h"

#include <string.h>
#include <sys/param.h>

#include "base/duration.h"
#include "drain/suspension.h"
#include "plan/machine.h"
#include "policy/layouts.h"

static void on_noted(void *context, const char *line)
{
	struct stop *stop = context;

	if (!stop->options.quiet)
		stop->run->noted(stop->run->context,
				 string_format("%s: %s", stop->service->name, line).text);
	stop->is_gated = true;
	if (session_paused(stop->session) == PAUSED_DRAINED && !stop->drained_ns)
		stop->drained_ns = clock_now_ns();
	if (session_has_signalled(stop->session) && stop->entry)
		json_set_flag(stop->entry, "signalled", true);
	run_wake(stop->run);
}

static void stop_fail(struct stop *stop, const char *cause)
{
	stop->outcome = OUTCOME_ERROR;
	stop->has_failed = true;
	free(stop->detail);
	stop->detail = must(strdup(cause));
}

void stop_time_out(struct stop *stop)
{
	stop->has_timed_out = true;
	run_note_timeout(stop->run);
}

/* Whether the report says more than its outcome, its profile, and that nothing is in doubt. */
static bool ending_has_details(const struct ending *ending)
{
	int lines = 0;

	for (const char *each = ending->text; *each; each++)
		lines += *each == '\n';
	return lines >
	       1 + json_flag(ending->json, "certain") + !!json_text(ending->json, "profile");
}

static void on_ended(void *context, const struct ending *ending)
{
	struct stop *stop = context;
	struct json_object *report = ending->json;

	stop->outcome = ending->outcome;
	stop->report = json_object_get(report);
	if (!report) {
		stop_fail(stop, ending->text);
	} else if (ending->outcome != OUTCOME_DRAINED || ending_has_details(ending)) {
		stop->detail = must(strdup(ending->text));
		if (json_flag(report, "timed_out") ||
		    json_object_array_length(json_get(report, "killed")))
			stop_time_out(stop);
		/* If we did not withdraw, somebody else has aborted the drain. */
		else if (!stop->is_withdrawn &&
			 outcome_exit_code(ending->outcome) == EXIT_STILL_RUNNING)
			stop->has_failed = true;
	}
	session_free(&stop->session);
	run_wake(stop->run);
}

static void on_unit_shown(void *context)
{
	struct stop *stop = context;

	if (stop->group.path)
		stop->is_systemd_unit = unit_owns(&stop->systemctl.unit, &stop->group);
	else if (!stop->systemctl.unit.is_loaded)
		stop_fail(stop, stop->missing.text);
	run_wake(stop->run);
}

static void unit_show(struct stop *stop, const char *name)
{
	stop->systemctl = (struct systemctl){ .loop = stop->run->loop,
					      .done = on_unit_shown,
					      .context = stop };
	systemctl_show(&stop->systemctl, name);
}

static void on_name_answered(void *context)
{
	const struct stop *stop = context;

	run_wake(stop->run);
}

bool stop_can_begin(struct stop *stop)
{
	if (!stop->name.has_begun)
		name_query_start(&stop->name, stop->run->loop, &stop->service->options,
				 on_name_answered, stop);
	return !name_query_is_running(&stop->name);
}

static void on_container_stopped(void *context)
{
	struct stop *stop = context;

	if (*stop->container.failure.text)
		stop_fail(stop, stop->container.failure.text);
	run_wake(stop->run);
}

bool stop_container_is_settled(struct stop *stop)
{
	if (!stop->container.has_begun && stop->report && stop->outcome <= OUTCOME_FORCED &&
	    stop->options.verb == VERB_STOP && stop->options.container)
		container_stop_start(&stop->container, stop->run->loop, &stop->group,
				     on_container_stopped, stop);
	return !container_stop_is_running(&stop->container);
}

void stop_begin(struct stop *stop, enum goal goal)
{
	const struct plan_service *service = stop->service;
	const struct plan_run *run = stop->run;
	struct options *options = &stop->options;
	int found;

	stop->has_begun = true;
	*options = service->options;
	options->pause = goal < GOAL_STOPPED || service->prepare.count ? PAUSE_ALWAYS : PAUSE_NEVER;
	if (run->reason && !options->reason)
		options_set(options, OPTION_REASON, run->reason);
	found = plan_target_find(&stop->group, options, service->is_optional, &stop->name);
	if (found == TARGET_MAY_BE_STOPPED) {
		stop->missing = string_format("%s", failure_text());
		unit_show(stop, options->unit);
	} else if (found) {
		stop_fail(stop, failure_text());
	}
	if (found || !stop->group.path)
		return;
	stop->asked_ns = clock_now_ns();
	stop->was_suspended = suspension_exists(stop->group.id);
	if (options->verb == VERB_STOP && options->unit && systemd_may_manage(&stop->group))
		unit_show(stop, layout_unit_name(stop->group.name).text);
	stop->session = session_start(&(struct session_setup){
		.loop = run->loop,
		.residents = run->residents,
		.group = &stop->group,
		.options = options,
		.asked_ns = stop->asked_ns,
		.ended = on_ended,
		.noted = on_noted,
		.callers = &run->callers,
		.context = stop,
		.is_silent = true,
		.was_signalled = stop->was_signalled,
	});
}

/* The time that a drained service waits for the plan does not count against its timeout. */
static void clock_resume(struct stop *stop)
{
	if (stop->drained_ns)
		stop->asked_ns += clock_now_ns() - stop->drained_ns;
	stop->drained_ns = 0;
	session_set_asked(stop->session, stop->asked_ns);
}

/* Work that `prepare` has started may take a moment to show, so the settle time starts again. */
void stop_restart_settling(struct stop *stop)
{
	struct options *options = &stop->options;
	uint64_t until_ns;

	clock_resume(stop);
	until_ns = MAX(clock_now_ns() - stop->asked_ns + options->settle_ns, options->min_wait_ns);
	stop->min_wait = string_format("%llums", MIN(until_ns, options->timeout_ns) / MS_NS);
	options_set(options, OPTION_MIN_WAIT, stop->min_wait.text);
	session_ask(stop->session);
}

void stop_set_pause(struct stop *stop, enum pause pause)
{
	if (stop->options.pause == pause)
		return;
	stop->options.pause = pause;
	clock_resume(stop);
	session_ask(stop->session);
}
