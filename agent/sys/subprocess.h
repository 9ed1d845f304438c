/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A short-lived helper program that runs under an event loop, so that nothing blocks on it. */
#pragma once

#include <event2/event.h>
#include <stdint.h>

#include "base/text.h"

struct subprocess;

/*
 * Called once, from the loop, and may free the subprocess. `err` is 0 if the program exited with
 * status 0, -EIO for any other status, -ETIMEDOUT at the deadline, or why it could not be started.
 * `output` is the end of what it wrote to stdout and stderr.
 */
typedef void subprocess_handler(void *context, int err, const char *output);

/* Searches PATH, and then the system's directories. Returns an empty string if it is in none. */
struct string subprocess_find(const char *name);

/* The program dies with the agent. If `path` is NULL, the handler is told -ENOENT. */
struct subprocess *subprocess_start(struct event_base *loop, const char *path,
				    const char *const *argv, uint64_t deadline_ns,
				    subprocess_handler *handler, void *context);

/* If the program is still running, this kills its process group, and the loop reaps it. */
void subprocess_free(struct subprocess **freed);

/* Leaves the program to the loop, which frees it when it ends. The handler is not called. */
void subprocess_let_finish(struct subprocess **released);

/* Has the loop reap a child of ours that nobody waits for. */
void subprocess_reap_later(struct event_base *loop, pid_t child);
