/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A slow step that runs on a thread of its own, while the loop's thread does something else. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that blocks every signal, as those are for the loop. False if it cannot. */
bool thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

struct background {
	int (*step)(void *context);
	void *context;
	pthread_t thread;
	bool has_thread;
	_Atomic int error; /* 0 while the step runs */
};

/* If no thread can be created, the step runs before this returns. */
void background_begin(struct background *job, int (*step)(void *context), void *context);

/* Waits for the step, and returns its result. It may be called again, or with no step begun. */
int background_end(struct background *job);
