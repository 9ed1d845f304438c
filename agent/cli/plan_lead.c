// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The caller that has the plan's lock runs the plan, and keeps those who join it informed. */
#include "cli/plan_caller.h"
#include "join/acceptor.h"
#include "join/lock.h"
#include "join/wire.h"
#include "plan/load.h"
#include "plan/machine.h"
#include "plan/record.h"
#include "sys/rights.h"

static void joiners_tell(struct plan_caller *caller, struct json_object *message)
{
	vector_each(wire, &caller->joiners)
		wire_send(*wire, message);
}

static void on_noted(void *context, const char *line)
{
	AUTO_JSON struct json_object *message = json_new();

	log_note("%s", line);
	json_set_text(message, "note", line);
	joiners_tell(context, message);
}

static void on_changed(void *context, struct json_object *report)
{
	AUTO_JSON struct json_object *message = json_new();
	struct plan_caller *caller = context;

	record_write(caller->run.path, report);
	if (!json_text(report, "outcome"))
		return;
	json_object_object_add(message, "report", json_object_get(report));
	joiners_tell(caller, message);
	event_base_loopbreak(caller->run.loop);
}

static void on_joiner_message(void *context, struct json_object *message)
{
	(void)context;
	(void)message;
}

static void on_join(void *context, int fd)
{
	struct plan_caller *caller = context;
	struct wire *wire = wire_new(caller->run.loop, fd, on_joiner_message, NULL);

	vector_append(&caller->joiners, wire);
	runner_spare(caller->runner, wire_peer(wire));
}

static void on_interrupt(void *context, int signal)
{
	struct plan_caller *caller = context;

	if (!caller_ignores(caller, signal))
		runner_abort(caller->runner);
}

/*
 * A faulty plan is refused only at the start. Later nobody is there to fix it, and we stop what we
 * can.
 */
static int caller_check(const struct plan_caller *caller)
{
	AUTO(task_files_free) struct task_files files = {};
	const struct plan *plan = caller->run.plan;

	if (caller->is_under_way)
		return 0;
	return task_files_check(&files, plan) ?: plan_check_machine(plan, &files.tasks);
}

/* With --on-signal the plan is a part of its service until the signal, so it stays inside. */
static void caller_leave_service(struct plan_caller *caller)
{
	AUTO(cgroup_close) struct cgroup service = {};

	if (!caller->options->on_signal && plan_open_enclosing(&service, caller->run.plan))
		caller->standin = standin_leave(&service);
}

int caller_prepare(struct plan_caller *caller)
{
	struct plan_run *run = &caller->run;

	if (caller_check(caller))
		return report_refusal(EXIT_USAGE);
	if (!plan_stops_services(run->plan, run->first_phase) || run->residents)
		return 0;
	if (rights_check_capabilities(VERB_STOP))
		return report_failure(EXIT_ERROR);
	caller_leave_service(caller);
	caller->residents.use = OBSERVER_TRACKS;
	run->residents = &caller->residents;
	/* An agent that runs now may have gone by the time of the signal. */
	if (caller->options->on_signal ? residents_load_observer(run->residents) :
					 residents_prepare(run->residents))
		return report_failure(EXIT_ERROR);
	return 0;
}

void caller_lead(struct plan_caller *caller, int *lock_fd)
{
	uint64_t id = plan_id(caller->run.path);
	AUTO_CLOSE int listen_fd = wire_listen(id);
	struct acceptor *joining = NULL;
	int code = listen_fd < 0 ? report_failure(EXIT_ERROR) : caller_prepare(caller);

	if (!code) {
		caller->run.noted = on_noted;
		caller->run.changed = on_changed;
		caller->run.context = caller;
		caller->runner = runner_start(&caller->run);
		if (caller->standin)
			runner_spare(caller->runner, caller->standin);
		joining = acceptor_new(caller->run.loop, fd_take(&listen_fd), on_join, caller);
		loop_run_with_interrupts(caller->run.loop, on_interrupt, caller);
	}
	/* Release the lock before printing the report, which a slow reader may hold up. */
	wire_unlisten(id);
	lock_release(id, lock_fd);
	acceptor_free(&joining);
	vector_each(wire, &caller->joiners)
		wire_free(wire);
	vector_free(&caller->joiners);
	caller->exit_code = code;
	if (!code)
		caller->exit_code =
			plan_report_conclude(runner_report(caller->runner), caller->options);
	runner_free(&caller->runner);
}
