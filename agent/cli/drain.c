// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The verbs `stop`, `wait` and `suspend`. */
#include "base/timer.h"
#include "cli/status.h"
#include "cli/verbs.h"
#include "policy/layouts.h"
#include "sys/container_stop.h"
#include "sys/rights.h"
#include "sys/systemd.h"

struct caller {
	const struct options *options;
	const struct cgroup *group;
	struct event_base *loop;
	struct session *session; /* NULL once the drain has ended */
	struct detachment *detachment;
	struct systemctl systemctl;
	struct container_stop container;
	uint64_t deadline_ns;
	pid_t visible_pid; /* our pid or, if we have stepped out of the target, the stand-in's */
	bool is_systemd_unit;
	int exit_code;
};

static void on_unit_stopped(void *context)
{
	struct caller *caller = context;

	if (caller->systemctl.err) {
		log_error("%s", caller->systemctl.failure.text);
		caller->exit_code = EXIT_ERROR;
	}
	event_base_loopbreak(caller->loop);
}

/* If the unit exited by itself or on our signal, systemd may be about to restart it. */
static void unit_stop(struct caller *caller)
{
	caller->systemctl.done = on_unit_stopped;
	/* If we are inside the unit, we may be its ExecStop=, which systemd is waiting for. */
	if (cgroup_has_process(caller->group, caller->visible_pid))
		systemctl_queue_stop(&caller->systemctl, caller->group);
	else
		systemctl_stop(&caller->systemctl, caller->group,
			       systemctl_stop_timeout_ns(caller->deadline_ns));
}

static void on_container_stopped(void *context)
{
	struct caller *caller = context;

	if (*caller->container.failure.text) {
		log_error("%s", caller->container.failure.text);
		caller->exit_code = EXIT_ERROR;
	}
	event_base_loopbreak(caller->loop);
}

/* Returns false if there is no runtime to tell. */
static bool container_stop(struct caller *caller)
{
	return caller->options->verb == VERB_STOP && caller->options->container &&
	       container_stop_start(&caller->container, caller->loop, caller->group,
				    on_container_stopped, caller);
}

/* Tells the service's manager or ends the loop, once the drain and `systemctl show` are over. */
static void caller_advance(struct caller *caller)
{
	bool has_stopped = caller->exit_code == EXIT_DRAINED || caller->exit_code == EXIT_FORCED;

	if (caller->session || (has_stopped && systemctl_is_running(&caller->systemctl)))
		return;
	if (has_stopped && caller->is_systemd_unit)
		unit_stop(caller);
	else if (!has_stopped || !container_stop(caller))
		event_base_loopbreak(caller->loop);
}

static void on_unit_shown(void *context)
{
	struct caller *caller = context;

	caller->is_systemd_unit = unit_owns(&caller->systemctl.unit, caller->group);
	if (caller->systemctl.err == -ETIMEDOUT)
		log_note("warning: %s, so systemd may restart it", caller->systemctl.failure.text);
	else if (!caller->is_systemd_unit)
		log_note("warning: this machine's systemctl does not know %s, so its manager may "
			 "restart it",
			 caller->group->name);
	caller_advance(caller);
}

static void unit_show(struct caller *caller)
{
	caller->systemctl = (struct systemctl){ .loop = caller->loop,
						.done = on_unit_shown,
						.context = caller };
	if (systemd_may_manage(caller->group))
		systemctl_show(&caller->systemctl, layout_unit_name(caller->group->name).text);
	else
		on_unit_shown(caller);
}

static void on_noted(void *context, const char *line)
{
	struct caller *caller = context;

	(void)line;
	detach_confirm(caller->detachment, NULL);
}

static void on_ended(void *context, const struct ending *ending)
{
	struct caller *caller = context;

	detach_confirm(caller->detachment, ending->outcome == OUTCOME_ERROR ? ending->text : NULL);
	if (caller->detachment->is_detached)
		detach_log_ending(ending);
	ending_print(ending, caller->options, stdout);
	caller->exit_code = outcome_exit_code(ending->outcome);
	session_free(&caller->session);
	caller_advance(caller);
}

static void on_interrupt(void *context, int signal)
{
	struct caller *caller = context;

	(void)signal;
	if (caller->session) {
		session_withdraw(caller->session);
		return;
	}
	if (container_stop_is_running(&caller->container))
		log_error("interrupted while waiting for its runtime, which may restart %s",
			  caller->group->name);
	else
		log_error("interrupted while waiting for systemctl: systemd may restart %s",
			  caller->group->name);
	caller->exit_code = EXIT_ERROR;
	event_base_loopbreak(caller->loop);
}

static int drain_to_end(const struct invocation *invocation, struct residents *residents,
			const struct cgroup *group, struct detachment *detachment, pid_t standin)
{
	AUTO(loop_release) struct event_base *loop = loop_new();
	const struct options *options = &invocation->options;
	unsigned long long inside = standin;
	const struct ids callers = { .items = &inside, .count = standin ? 1 : 0 };
	struct caller caller = {
		.options = options,
		.group = group,
		.loop = loop,
		.detachment = detachment,
		.deadline_ns = time_after(invocation->launched_ns, options->timeout_ns),
		.visible_pid = standin ?: getpid(),
		.exit_code = EXIT_ERROR,
	};

	caller.session = session_start(&(struct session_setup){
		.loop = loop,
		.residents = residents,
		.group = group,
		.options = options,
		.asked_ns = invocation->launched_ns,
		.ended = on_ended,
		.noted = on_noted,
		.callers = &callers,
		.context = &caller,
	});
	if (options->verb == VERB_STOP && options->unit)
		unit_show(&caller);
	loop_run_with_interrupts(loop, on_interrupt, &caller);
	systemctl_cancel(&caller.systemctl);
	container_stop_cancel(&caller.container);
	session_free(&caller.session);
	return caller.exit_code;
}

int verb_drain(struct invocation *invocation)
{
	AUTO(cgroup_close) struct cgroup group = {};
	AUTO(residents_free) struct residents residents = { .use = OBSERVER_TRACKS_SOON };
	struct detachment detachment = {};
	pid_t standin;
	int code;

	interrupts_block();
	code = cli_open_target(&group, &invocation->options);
	if (code)
		return code;
	if (resolve_check_single(&group, &invocation->options))
		return report_refusal(EXIT_USAGE);
	if (rights_check_capabilities(invocation->options.verb))
		return report_refusal(EXIT_ERROR);
	if (invocation->options.dry_run)
		return dry_run(invocation, &group);
	code = invocation->options.detach ?
		       detach_begin(&detachment, &invocation->options, &group) :
		       DETACHED;
	if (code != DETACHED)
		return code;

	standin = invocation->options.detach ? 0 : standin_leave(&group);
	if (residents_prepare(&residents)) {
		detach_confirm(&detachment, failure_text());
		return report_refusal(EXIT_ERROR);
	}
	return drain_to_end(invocation, &residents, &group, &detachment, standin);
}
