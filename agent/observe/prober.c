// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/prober.h"

#include "abi/consumer.h"
#include "base/auto.h"
#include "observe/background.h"
#include "observe/probe_set.h"

#include "tracker.skel.h"

struct prober_job {
	struct prober *prober;
	struct probe_set set; /* the thread's own; the lock guards the rest */
	struct tls_demand demand;
	struct tls_status status;
	struct notes notes;
	bool has_demand;
	bool has_work; /* some process may still be waiting for its probes */
	bool has_ended;
};

struct prober {
	struct probe_kit kit; /* the thread's own; the lock guards the rest */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct VECTOR(struct prober_job *) jobs;
	size_t turn;
	struct tracker_bpf *orphaned_tracker;
};

static pthread_mutex_t *lock_take(struct prober *prober)
{
	pthread_mutex_lock(&prober->lock);
	return &prober->lock;
}

static void lock_release(pthread_mutex_t **lock)
{
	pthread_mutex_unlock(*lock);
}

#define LOCK(prober) \
	AUTO(lock_release) pthread_mutex_t *held __attribute__((unused)) = lock_take(prober)

/* The jobs take turns, so that one with many processes does not keep the others waiting. */
static struct prober_job *job_await(struct prober *prober)
{
	LOCK(prober);

	while (!prober->kit.is_closing) {
		for (size_t i = 0; i < prober->jobs.count; i++) {
			struct prober_job *job =
				prober->jobs.items[++prober->turn % prober->jobs.count];

			if (job->has_ended || job->has_demand || job->has_work)
				return job;
		}
		pthread_cond_wait(&prober->changed, &prober->lock);
	}
	return NULL;
}

static void job_free(struct prober_job *job)
{
	probe_set_free(&job->set, &job->prober->kit);
	vector_free(&job->demand.processes);
	vector_free(&job->notes);
	free(job);
}

enum step { STEP_END, STEP_UPDATE, STEP_ATTACH };

static enum step job_take_step(struct prober_job *job, struct tls_demand *demand)
{
	struct prober *prober = job->prober;
	LOCK(prober);

	if (job->has_ended) {
		vector_each(each, &prober->jobs)
			if (*each == job)
				vector_remove(&prober->jobs, each);
		return STEP_END;
	}
	if (!job->has_demand)
		return STEP_ATTACH;
	*demand = job->demand;
	job->demand = (struct tls_demand){};
	job->has_demand = false;
	return STEP_UPDATE;
}

static void job_publish(struct prober_job *job, bool has_work)
{
	struct tls_status status = probe_set_status(&job->set, &job->prober->kit);
	LOCK(job->prober);

	job->status = status;
	job->has_work = has_work;
	vector_each(note, &job->prober->kit.notes)
		vector_append(&job->notes, *note);
	job->prober->kit.notes.count = 0;
}

/* What the survey has found is published before the programs are loaded, which takes longer. */
static void job_step(struct prober_job *job)
{
	struct probe_kit *kit = &job->prober->kit;
	struct tls_demand demand = {};
	enum step step = job_take_step(job, &demand);

	if (step == STEP_END) {
		job_free(job);
		kit->notes.count = 0;
		/* Whatever kept the programs from loading may have passed by the next drain. */
		kit->load_error = 0;
		return;
	}
	if (step == STEP_UPDATE) {
		probe_set_update(&job->set, kit, &demand);
		vector_free(&demand.processes);
		job_publish(job, true);
	}
	job_publish(job, probe_set_advance(&job->set, kit));
}

static void *prober_run(void *context)
{
	struct prober *prober = context;
	struct prober_job *job;

	pthread_setname_np(pthread_self(), "tls-prober");
	while ((job = job_await(prober)))
		job_step(job);
	vector_each(left, &prober->jobs)
		job_free(*left);
	probe_kit_close(&prober->kit);
	tracker_bpf__destroy(prober->orphaned_tracker);
	vector_free(&prober->jobs);
	free(prober);
	return NULL;
}

struct prober *prober_start(const struct tracker_bpf *tracker)
{
	struct prober *prober = NEW(struct prober);
	pthread_t thread;

	prober->kit.tracker = tracker;
	pthread_mutex_init(&prober->lock, NULL);
	pthread_cond_init(&prober->changed, NULL);
	if (!thread_start(&thread, prober_run, prober)) {
		free(prober);
		return NULL;
	}
	pthread_detach(thread);
	return prober;
}

void prober_stop(struct prober **stopped, struct tracker_bpf **tracker)
{
	struct prober *prober = *stopped;
	LOCK(prober);

	prober->orphaned_tracker = *tracker;
	prober->kit.is_closing = true;
	pthread_cond_signal(&prober->changed);
	*tracker = NULL;
	*stopped = NULL;
}

struct prober_job *prober_job_new(struct prober *prober)
{
	struct prober_job *job = NEW(struct prober_job);
	LOCK(prober);

	job->prober = prober;
	job->status.is_surveying = true;
	vector_append(&prober->jobs, job);
	return job;
}

void prober_job_end(struct prober_job **ended)
{
	struct prober_job *job = *ended;
	LOCK(job->prober);

	job->has_ended = true;
	pthread_cond_signal(&job->prober->changed);
	*ended = NULL;
}

void prober_job_demand(struct prober_job *job, struct tls_demand *demand)
{
	LOCK(job->prober);

	vector_free(&job->demand.processes);
	job->demand = *demand;
	job->has_demand = true;
	pthread_cond_signal(&job->prober->changed);
	*demand = (struct tls_demand){};
}

struct tls_status prober_job_status(struct prober_job *job)
{
	LOCK(job->prober);

	return job->status;
}

struct notes prober_job_take_notes(struct prober_job *job)
{
	LOCK(job->prober);
	struct notes notes = job->notes;

	job->notes = (struct notes){};
	return notes;
}
