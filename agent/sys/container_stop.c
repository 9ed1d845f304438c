// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/container_stop.h"

#include "base/auto.h"
#include "base/timer.h"
#include "policy/layouts.h"

/* A container that was started again for a moment may take the runtime's whole stop timeout. */
#define PATIENCE_NS (60 * SECOND_NS)
#define PAUSE_NS (100 * MS_NS)

static void stop_finish(struct container_stop *stop)
{
	container_stop_cancel(stop);
	stop->done(stop->context);
}

static void on_inspected(void *context)
{
	struct container_stop *stop = context;
	const struct runtime_call *call = &stop->call;
	bool is_over = call->err || call->container.is_stopped;

	stop->restarts |= !call->err && call->container.restarts;
	/* If the runtime has never answered, the drain has warned of that. */
	if (call->err && call->err != -ESRCH && stop->restarts)
		stop->failure =
			string_format("%s, so the container may start again", call->failure.text);
	if (!is_over && clock_now_ns() >= stop->deadline_ns)
		stop->failure = string_format(
			"the service has stopped, but %s does not have the container as stopped, "
			"and may start it again: run `%s "
			"stop %.12s`",
			runtime_names[call->runtime], runtime_names[call->runtime], stop->id.text);
	if (is_over || *stop->failure.text)
		stop_finish(stop);
	else
		timer_set(stop->pause, clock_now_ns() + PAUSE_NS);
}

/* Its status proves nothing: Podman 4 "stops" a container that it is about to start again. */
static void on_stopped(void *context)
{
	struct container_stop *stop = context;

	if (stop->call.err == -ETIMEDOUT) {
		if (stop->restarts)
			stop->failure = string_format("%s, so the container may start again",
						      stop->call.failure.text);
		else
			log_note("warning: %s", stop->call.failure.text);
		stop_finish(stop);
		return;
	}
	stop->call.done = on_inspected;
	runtime_inspect(&stop->call, stop->id.text);
}

static void on_due(int fd, short what, void *context)
{
	struct container_stop *stop = context;

	(void)fd;
	(void)what;
	stop->call.done = on_stopped;
	runtime_stop(&stop->call, stop->id.text, stop->deadline_ns);
}

bool container_stop_start(struct container_stop *stop, struct event_base *loop,
			  const struct cgroup *group, void (*done)(void *context), void *context)
{
	*stop = (struct container_stop){
		.done = done,
		.context = context,
		.call = { .loop = loop,
			  .runtime = container_runtime_to_ask(group->name),
			  .context = stop },
		.id = layout_container_id(group->name),
		.deadline_ns = clock_now_ns() + PATIENCE_NS,
		.has_begun = true,
	};
	/* If the cgroup is not empty, our caller is inside, and the runtime would kill it. */
	if (stop->call.runtime == RUNTIMES || cgroup_fd_is_populated(group->dir_fd))
		return false;
	stop->pause = must(evtimer_new(loop, on_due, stop));
	timer_set(stop->pause, 0);
	return true;
}

void container_stop_cancel(struct container_stop *stop)
{
	runtime_cancel(&stop->call);
	event_release(&stop->pause);
}
