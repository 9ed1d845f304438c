// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/background.h"

#include <signal.h>

bool thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !error;
}

static void *background_run(void *context)
{
	struct background *job = context;

	job->error = job->step(job->context);
	return NULL;
}

void background_begin(struct background *job, int (*step)(void *context), void *context)
{
	*job = (struct background){ .step = step, .context = context };
	job->has_thread = thread_start(&job->thread, background_run, job);
	if (!job->has_thread)
		background_run(job);
}

int background_end(struct background *job)
{
	if (job->has_thread)
		pthread_join(job->thread, NULL);
	job->has_thread = false;
	return job->error;
}
