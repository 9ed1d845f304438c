// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* `plan run` tries for the plan's lock, and relays the progress of a caller that has it. */
#include "base/timer.h"
#include "cli/plan_caller.h"
#include "join/lock.h"
#include "join/wire.h"
#include "plan/record.h"
#include "sys/statedir.h"

/* A leader has the lock but no socket for a moment when it starts, and again when it ends. */
#define RETRY_MS 5

#define UNDECIDED (-1)

static void on_interrupt(void *context, int signal)
{
	struct plan_caller *caller = context;

	if (caller_ignores(caller, signal))
		return;
	log_note("interrupted, but the plan goes on for its first caller: interrupt that one to "
		 "abort it");
	caller->exit_code = EXIT_STILL_RUNNING;
	event_base_loopbreak(caller->run.loop);
}

static void on_leader_message(void *context, struct json_object *message)
{
	struct plan_caller *caller = context;

	if (json_text(message, "note")) {
		log_note("%s", json_text(message, "note"));
		return;
	}
	if (json_get(message, "report"))
		caller->exit_code =
			plan_report_conclude(json_get(message, "report"), caller->options);
	event_base_loopbreak(caller->run.loop);
}

static void caller_join(struct plan_caller *caller)
{
	int fd = wire_connect(plan_id(caller->run.path));
	AUTO(wire_free) struct wire *wire = NULL;

	if (fd < 0) {
		event_base_loopexit(caller->run.loop,
				    &(struct timeval){ .tv_usec = RETRY_MS * 1000L });
	} else {
		wire = wire_new(caller->run.loop, fd, on_leader_message, caller);
		log_note("joined the run that pid %d has begun: its options apply, and this "
			 "command's do not",
			 wire_peer(wire));
	}
	loop_run_with_interrupts(caller->run.loop, on_interrupt, caller);
}

/* If the first caller has died, the phase that it was in is run again. */
static void caller_take_over(struct plan_caller *caller, struct json_object *record)
{
	int phase = plan_find_phase(caller->run.plan, json_text(record, "phase") ?: "");

	if (json_text(record, "outcome") || phase < 0)
		return;
	caller->run.first_phase = (size_t)phase;
	caller->run.inherited = record;
	caller->is_under_way = true;
	log_note("the plan's first caller has died: taking over from %s, and running that phase "
		 "again",
		 json_text(record, "phase"));
}

static void caller_run_to_end(struct plan_caller *caller, uint64_t asked_ns)
{
	uint64_t id = plan_id(caller->run.path);

	for (bool has_joined = false; caller->exit_code == UNDECIDED; has_joined = true) {
		AUTO_CLOSE int lock_fd = lock_take(id);
		AUTO_JSON struct json_object *record = NULL;

		if (lock_fd == -EAGAIN) {
			caller_join(caller);
			continue;
		}
		if (lock_fd < 0) {
			caller->exit_code = report_failure(EXIT_ERROR);
			return;
		}
		record = record_read(caller->run.path);
		if (record_has_finished_since(record, asked_ns)) {
			lock_release(id, &lock_fd);
			caller->exit_code = plan_report_conclude(record, caller->options);
			return;
		}
		if (has_joined)
			caller_take_over(caller, record);
		caller_lead(caller, &lock_fd);
	}
}

/* Returns 0 once SIGTERM has come, or else the exit code. */
static int sigterm_await(struct plan_caller *caller)
{
	int code = caller_prepare(caller);

	if (code)
		return code;
	log_note("waiting for SIGTERM, which will start the plan");
	caller->run.reason = caller->run.reason ?: "SIGTERM";
	caller->is_under_way = true;
	return interrupt_await() == SIGTERM ? 0 : EXIT_STILL_RUNNING;
}

int verb_plan_run(const struct invocation *invocation, const struct plan *plan, const char *path,
		  size_t first_phase)
{
	const struct options *options = &invocation->options;
	AUTO(loop_release) struct event_base *loop = loop_new();
	struct plan_caller caller = { .options = options, .exit_code = UNDECIDED };
	int code = statedir_prepare() ? report_failure(EXIT_ERROR) : 0;

	caller.run = (struct plan_run){
		.loop = loop,
		.plan = plan,
		.path = path,
		.reason = options->reason,
		.first_phase = first_phase,
	};
	if (!code && options->on_signal)
		code = sigterm_await(&caller);
	if (!code)
		caller_run_to_end(&caller,
				  options->on_signal ? clock_now_ns() : invocation->launched_ns);
	residents_free(&caller.residents);
	return code ?: caller.exit_code;
}
