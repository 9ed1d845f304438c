// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/trial.h"

#include <string.h>

#include "base/auto.h"
#include "base/duration.h"

#define REQUEST_LINE "GET /doctor"
#define SAMPLES_MAX 100
#define SAMPLE_PAUSE_US 10000

void trial_begin(struct trial *trial)
{
	*trial = (struct trial){ .options.verb = VERB_STATUS };
	if (options_complete(&trial->options) || dummy_start(&trial->dummy))
		trial->obstacle = string_format("%s", failure_text());
}

void trial_end(struct trial *trial)
{
	tls_trial_free(&trial->tls);
	gate_free(&trial->gate);
	target_close(&trial->target);
	observer_close(&trial->observer);
	dummy_stop(&trial->dummy);
}

static int not_tried(const struct trial *trial)
{
	failure_set("it loads, but could not be tried on a dummy service: %s",
		    trial->obstacle.text);
	return NOT_TRIED;
}

/* Only the parser knows the request line, and only the iterators can report it. */
static bool request_is_seen(const struct snapshot *seen)
{
	for (size_t i = 0; i < seen->blocker_count; i++)
		if (text_starts_with(seen->blockers[i].name, REQUEST_LINE))
			return true;
	return false;
}

static int request_observe(const struct trial *trial)
{
	static const char request[] = REQUEST_LINE " HTTP/1.1\r\nHost: dummy\r\n\r\n";
	const struct snapshot *seen = target_snapshot(trial->target);
	AUTO_CLOSE int fd = dummy_connect(&trial->dummy, DUMMY_TCP);

	if (fd < 0 || send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
		return fail(-EIO, "cannot send a request over loopback: %s",
			    strerror(fd < 0 ? -fd : errno));
	/* The dummy may not have accepted the connection yet. */
	for (int i = 0; i < SAMPLES_MAX; i++) {
		int err = target_sample(trial->target, clock_now_ns());

		if (err)
			return err;
		if (seen->incomplete)
			return fail(-EIO, "a sample of a dummy service is incomplete: %s",
				    seen->incomplete);
		if (request_is_seen(seen))
			return 0;
		usleep(SAMPLE_PAUSE_US);
	}
	return fail(-ENODATA, "the programs attach, but did not see a request to a dummy service");
}

int trial_check_programs(struct trial *trial)
{
	int err = observer_open(&trial->observer, OBSERVER_WATCHES);

	if (*trial->obstacle.text)
		return err ?: not_tried(trial);
	if (!err)
		err = target_open(&trial->target, trial->observer, &trial->dummy.group,
				  &trial->options);
	err = err ?: target_track(trial->target);
	err = err ?: target_trace_writes(trial->target);
	err = err ?: target_sample(trial->target, clock_now_ns());
	err = err ?: request_observe(trial);
	if (err)
		trial->obstacle = string_format("the `programs` check above failed");
	return err;
}

static int connection_try(const struct trial *trial, enum dummy_listener listener)
{
	AUTO_CLOSE int fd = dummy_connect(&trial->dummy, listener);

	return fd < 0 ? fd : 0;
}

static int gate_try(struct trial *trial, enum dummy_listener listener)
{
	int err = trial->gate ? 0 : gate_new(&trial->gate, trial->target);
	struct string leak;

	err = err ?: gate_set(trial->gate, GATE_STATE_CLOSED, false);
	if (err)
		return err;
	leak = gate_leak(trial->gate);
	err = connection_try(trial, listener);
	if (!err && listener == DUMMY_UNIX && *leak.text)
		return fail(-EIO, "%s", leak.text);
	if (err != -ECONNREFUSED)
		return fail(-EIO, "the gate attaches, but did not refuse a connection: %s",
			    err ? strerror(-err) : "it was let in");

	/* A dummy that had died would have refused too. */
	err = gate_set(trial->gate, GATE_STATE_OPEN, false);
	if (err)
		return err;
	err = connection_try(trial, listener);
	return err ? fail(err, "cannot connect through the open gate: %s", strerror(-err)) : 0;
}

int trial_check_tcp_gate(struct trial *trial)
{
	if (*trial->obstacle.text)
		return gate_probe_tcp() ?: not_tried(trial);
	return gate_try(trial, DUMMY_TCP);
}

int trial_check_unix_gate(struct trial *trial)
{
	if (*trial->obstacle.text)
		return gate_probe_unix() ?: not_tried(trial);
	return gate_try(trial, DUMMY_UNIX);
}

static int problem_keep(struct string *problem, int err)
{
	if (err)
		*problem = string_format("%s", failure_text());
	return err;
}

int trial_check_tls_read(struct trial *trial)
{
	int err = trial->observer ?
			  tls_trial_read(&trial->tls, trial->observer) :
			  fail(-ENOEXEC, "it needs the `programs` check above, which failed");

	return problem_keep(&trial->reading_problem, err) ?:
		       problem_keep(&trial->returning_problem, tls_trial_return(trial->tls));
}

int trial_check_tls_announce(struct trial *trial)
{
	int err = *trial->reading_problem.text ?
			  fail(-ENOEXEC, "it needs the `tls-read` check above, which failed") :
			  tls_trial_load_editor(trial->tls);

	return problem_keep(&trial->editing_problem, err);
}

struct tls_obstacles trial_tls_obstacles(const struct trial *trial)
{
	return (struct tls_obstacles){
		*trial->reading_problem.text ? trial->reading_problem.text : NULL,
		*trial->editing_problem.text ? trial->editing_problem.text : NULL,
		*trial->returning_problem.text ? trial->returning_problem.text : NULL,
	};
}
