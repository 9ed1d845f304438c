/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One caller's part in the drain of a target: it joins the drain that is running, or starts it. */
#pragma once

#include <event2/event.h>

#include "join/ending.h"
#include "join/residents.h"
#include "observe/target.h"

struct session;

struct session_setup {
	struct event_base *loop;
	struct observer *observer; /* NULL if `residents` is set */
	struct residents *residents; /* NULL if no resident agent is to be asked */
	const struct cgroup *group;
	const struct options *options;
	uint64_t asked_ns;
	/* Called once, from the loop. It may free the session, and must not keep `ending`. */
	void (*ended)(void *context, const struct ending *ending);
	void *context;
	/* If not NULL, called for each line of progress. At the first, the gate is in place. */
	void (*noted)(void *context, const char *line);
	const struct ids *callers; /* NULL, or other processes that wait for the result */
	bool is_silent;
	bool was_signalled; /* an earlier drain has sent the signal, so this one sends none */
};

/* Progress goes to log_note(), unless `is_silent` is set. */
struct session *session_start(const struct session_setup *setup);
void session_free(struct session **session);

/* Sends the request again. Call it after the options have changed. */
void session_ask(struct session *session);
/* Moves the start of the session's time limits. That takes effect at the next session_ask(). */
void session_set_asked(struct session *session, uint64_t asked_ns);

/* Tells the drain of the processes that have been added to `callers`. */
void session_spare_callers(struct session *session);

/* Withdraws the request. The drain is aborted unless another caller wants it. */
void session_withdraw(struct session *session);

bool session_has_signalled(const struct session *session);
enum paused session_paused(const struct session *session);
