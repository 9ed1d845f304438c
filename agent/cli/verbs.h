/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each verb prints its own errors, and returns the exit code. */
#pragma once

#include <signal.h>

#include "cli/args.h"
#include "join/session.h"
#include "monitor/monitor.h"
#include "plan/plan.h"
#include "sys/resolve.h"

int verb_drain(struct invocation *invocation); /* stop, wait and suspend */
int verb_run(struct invocation *invocation);
int verb_resume(struct invocation *invocation);
int verb_status(struct invocation *invocation);
int verb_top(struct invocation *invocation);
int verb_serve(struct invocation *invocation);
int verb_plan(struct invocation *invocation);
int verb_profiles(struct invocation *invocation);
int verb_doctor(struct invocation *invocation);

/* `path` is the real path of the plan file. */
int verb_plan_run(const struct invocation *invocation, const struct plan *plan, const char *path,
		  size_t first_phase);
void plan_report_print(struct json_object *report, const struct options *options);
/* Prints the final report of a run, and returns its exit code. */
int plan_report_conclude(struct json_object *report, const struct options *options);

/* Prints failure_text(), and returns `code`. */
int report_failure(enum exit_code code);
/* The same, before anything has been touched. It says so. */
int report_refusal(enum exit_code code);

/* Prints its own error, and returns 0 or the exit code. */
int cli_open_target(struct cgroup *group, const struct options *options);

/* Reopens the cgroup and those below it, and adds their names. Prints its own errors. */
int resume_cgroup(const struct cgroup *group, const struct options *options,
		  struct json_object *resumed);
/* `target` is NULL unless a single cgroup was named. */
void resumed_print(struct json_object *result, const struct options *options, const char *target,
		   int code);

/* What `top` and `serve` both need. A zeroed one is closed. */
struct monitoring {
	struct observer *observer;
	struct cgroup top;
	struct monitor *monitor;
};

/* Prints its own error, and returns 0 or the exit code. */
int monitoring_open(struct monitoring *monitoring, const struct options *options);
void monitoring_close(struct monitoring *monitoring);

/* Prints the text to `people`, JSON to stdout, and an error to stderr. */
void ending_print(const struct ending *ending, const struct options *options, FILE *people);

typedef void interrupt_handler(void *context, int signal);

/* Blocks SIGINT and SIGTERM, which then stay pending until one of the next two takes them. */
void interrupts_block(void);
/* Waits for either signal, and returns its number. */
int interrupt_await(void);
void loop_run_with_interrupts(struct event_base *loop, interrupt_handler *handler, void *context);

/* A zeroed one stands for a drain in the foreground. */
struct detachment {
	bool is_detached;
	int caller_fd;
};

#define DETACHED (-1)

/* Forks. Returns DETACHED in the child, which is to drain, and the exit code in the parent. */
int detach_begin(struct detachment *detachment, const struct options *options,
		 const struct cgroup *group);
/* Lets the parent exit, with that failure or with none. Only the first use has any effect. */
void detach_confirm(struct detachment *detachment, const char *failure);
void detach_log_ending(const struct ending *ending);

/*
 * Moves the drain out of the target, if we are inside it. It then returns in a child that is
 * outside, with the pid of the stand-in, which stays inside until the child exits. If there is no
 * need or no way to leave, it returns 0.
 */
pid_t standin_leave(const struct cgroup *target);
