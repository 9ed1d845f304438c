// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/systemd.h"

#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/signame.h"
#include "base/timer.h"
#include "policy/layouts.h"

/* systemd usually answers in milliseconds, but not while it reloads. */
#define ANSWER_TIMEOUT_NS (10 * SECOND_NS)

/* The service has exited before `systemctl stop` runs, but the unit may have an ExecStopPost=. */
#define STOP_TIMEOUT_MIN_NS (30 * SECOND_NS)

struct string systemctl_path(void)
{
	struct string path = subprocess_find("systemctl");

	return *path.text ? path : string_format("/usr/bin/systemctl");
}

/* Returns the rest of the last line that starts with `prefix` and is not empty. */
static struct string line_find(const char *output, const char *prefix)
{
	struct string rest = {};

	while (*output) {
		size_t length = strcspn(output, "\n");

		if (length && text_starts_with(output, prefix))
			rest = string_format("%.*s", (int)(length - strlen(prefix)),
					     output + strlen(prefix));
		output += length + (output[length] == '\n');
	}
	return rest;
}

static struct unit unit_parse(const char *output)
{
	struct string kill_mode = line_find(output, "KillMode=");
	pid_t main_pid = (pid_t)strtol(line_find(output, "MainPID=").text, NULL, 10) ?: -1;
	struct unit unit = {
		.is_loaded = !strcmp(line_find(output, "LoadState=").text, "loaded"),
		.cgroup = line_find(output, "ControlGroup="),
	};

	if (!strcmp(kill_mode.text, "process") || !strcmp(kill_mode.text, "none"))
		unit.sole_victim = main_pid;
	if (!strcmp(kill_mode.text, "mixed"))
		unit.mixed_main = main_pid;
	if (strcmp(kill_mode.text, "none") != 0)
		unit.kill_signal = MAX(signal_parse(line_find(output, "KillSignal=").text), 0);
	return unit;
}

static void on_finished(void *context, int err, const char *output)
{
	struct systemctl *systemctl = context;
	const char *command = systemctl->command.text;

	systemctl->err = err;
	if (!err)
		systemctl->unit = unit_parse(output);
	else if (err == -ETIMEDOUT)
		systemctl->failure = string_format("`%s` did not finish in time", command);
	else if (err == -EIO)
		systemctl->failure =
			string_format("`%s` failed: %s", command, line_find(output, "").text);
	else
		systemctl->failure = string_format("cannot run systemctl: %s", strerror(-err));
	log_debug("%s",
		  err ? systemctl->failure.text : string_format("`%s` is done", command).text);
	subprocess_free(&systemctl->child);
	systemctl->done(systemctl->context);
}

static void systemctl_start(struct systemctl *systemctl, const char *verb, const char *flag,
			    const char *name, uint64_t timeout_ns)
{
	const char *const argv[] = { "systemctl", "--no-pager", verb, flag, "--", name, NULL };

	systemctl_cancel(systemctl);
	systemctl->command = string_format("systemctl %s %s", verb, name);
	systemctl->unit = (struct unit){};
	systemctl->child =
		subprocess_start(systemctl->loop, systemctl_path().text, argv,
				 time_after(clock_now_ns(), timeout_ns), on_finished, systemctl);
}

void systemctl_show(struct systemctl *systemctl, const char *unit_name)
{
	systemctl_start(systemctl, "show",
			"--property=ControlGroup,KillMode,KillSignal,LoadState,MainPID", unit_name,
			ANSWER_TIMEOUT_NS);
}

void systemctl_queue_stop(struct systemctl *systemctl, const struct cgroup *group)
{
	systemctl_start(systemctl, "stop", "--no-block", layout_unit_name(group->name).text,
			ANSWER_TIMEOUT_NS);
}

void systemctl_stop(struct systemctl *systemctl, const struct cgroup *group, uint64_t timeout_ns)
{
	systemctl_start(systemctl, "stop", "--quiet", layout_unit_name(group->name).text,
			timeout_ns);
}

uint64_t systemctl_stop_timeout_ns(uint64_t deadline_ns)
{
	return MAX(time_until(deadline_ns, clock_now_ns()), STOP_TIMEOUT_MIN_NS);
}

void systemctl_cancel(struct systemctl *systemctl)
{
	subprocess_free(&systemctl->child);
}

bool systemd_is_running(void)
{
	return !access(SYSTEMD_DIRECTORY, F_OK);
}

static void loop_break(void *loop)
{
	event_base_loopbreak(loop);
}

bool systemd_knows(const char *unit_name)
{
	AUTO(loop_release) struct event_base *loop = loop_new();
	struct systemctl systemctl = { .loop = loop, .done = loop_break, .context = loop };

	systemctl_show(&systemctl, unit_name);
	event_base_dispatch(loop);
	return systemctl.unit.is_loaded;
}

bool systemd_may_manage(const struct cgroup *group)
{
	return layout_is_system_unit(group->name) && systemd_is_running();
}

bool unit_owns(const struct unit *unit, const struct cgroup *group)
{
	/* The service may have exited while systemctl was running, and be due to restart. */
	if (!*unit->cgroup.text)
		return unit->is_loaded && !cgroup_fd_is_populated(group->dir_fd);
	return !strcmp(unit->cgroup.text, group->name);
}

/*
 * systemd applies KillMode= once ExecStop= has returned, so it is always safe for that command to
 * stop the main process alone.
 */
pid_t systemd_victim_from_environment(const struct cgroup *group)
{
	pid_t pid = (pid_t)strtol(getenv("MAINPID") ?: "", NULL, 10);

	/* We may have stepped out of the unit, and left our parent inside. */
	if (!getenv("SERVICE_RESULT") || !text_ends_with(group->name, ".service") ||
	    !(cgroup_has_process(group, getpid()) || cgroup_has_process(group, getppid())))
		return 0;
	return pid > 0 ? pid : -1;
}
