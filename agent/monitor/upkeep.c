// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A rescan attaches to a service, and from then on the kernel follows its listeners and
 * connections by itself. A sample adds what only the holder of a socket shows: a connection from
 * before the attach, a listener made in another cgroup, --ignore-comm, and a library to probe.
 */
#include "monitor/upkeep.h"

#include <malloc.h>
#include <sys/param.h>
#include <time.h>

#include "base/log.h"
#include "base/timer.h"
#include "observe/adoptions.h"

/* After each kind of work, it is not done again for this many times the CPU time that it took. */
#define REST_PER_RESCAN 3
#define REST_PER_SAMPLE 20
#define REST_PER_ROUTINE_SAMPLE 1000

/* No event tells of a listener that is passed to a service, or of a namespace that one has left. */
#define ROUTINE_GAP_MIN_NS (10 * SECOND_NS)

/* Until it has called exec(), a service's first process holds all the sockets of its manager. */
#define EXEC_NS (20 * MS_NS)

#define RETRY_GAP_MIN_NS (10 * MS_NS)
#define RETRY_GAP_MAX_NS (60 * SECOND_NS)
#define POLL_GAP_NS (2 * SECOND_NS)

struct upkeep {
	struct monitor *monitor;
	struct cgroup_watch *watcher; /* NULL if the kernel has refused one */
	struct event *rescan;
	uint64_t rescan_rests_until_ns;
	uint64_t retry_gap_ns;

	/* These are unused with --no-follow. */
	struct adoptions *adoptions;
	struct event *births;
	struct event *sample;
	uint64_t sample_cost_ns;
	uint64_t sample_rests_until_ns;
	uint64_t adopted_ns; /* when the first adoption since our last sample was heard of, or 0 */
};

static uint64_t cpu_time_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * SECOND_NS + used.tv_nsec;
}

void upkeep_rescan(struct upkeep *upkeep)
{
	uint64_t began_cpu_ns = cpu_time_ns(), now_ns, gap_ns = FOREVER;
	struct rescan rescan = monitor_rescan(upkeep->monitor, upkeep->watcher);

	if (!upkeep->watcher || !cgroup_watch_sweep(upkeep->watcher))
		gap_ns = POLL_GAP_NS;
	if (rescan.needs_retry && upkeep->retry_gap_ns <= RETRY_GAP_MAX_NS) {
		gap_ns = MIN(gap_ns, upkeep->retry_gap_ns);
		upkeep->retry_gap_ns *= 2;
	}
	now_ns = clock_now_ns();
	upkeep->rescan_rests_until_ns = now_ns + (cpu_time_ns() - began_cpu_ns) * REST_PER_RESCAN;
	if (gap_ns != FOREVER)
		timer_set(upkeep->rescan, MAX(now_ns + gap_ns, upkeep->rescan_rests_until_ns));
	/* Setting a pending timer again postpones it, so a flood would keep it from ever firing. */
	if (rescan.has_attached && upkeep->births && !evtimer_pending(upkeep->births, NULL))
		timer_set(upkeep->births, now_ns + EXEC_NS);
}

static void on_rescan(int fd, short what, void *upkeep)
{
	(void)fd;
	(void)what;
	upkeep_rescan(upkeep);
}

static void on_tree_changed(void *context, int watch)
{
	struct upkeep *upkeep = context;

	(void)watch;
	upkeep->retry_gap_ns = RETRY_GAP_MIN_NS;
	timer_set(upkeep->rescan, upkeep->rescan_rests_until_ns);
}

static void on_births(int fd, short what, void *context)
{
	struct upkeep *upkeep = context;

	(void)fd;
	(void)what;
	monitor_sample_new(upkeep->monitor);
}

/* Any service may hold the new listener, so all are sampled. */
static void on_adoption(int fd, short what, void *context)
{
	struct upkeep *upkeep = context;

	(void)fd;
	(void)what;
	upkeep->adopted_ns = clock_now_ns();
	timer_set(upkeep->sample, upkeep->sample_rests_until_ns);
}

static uint64_t routine_gap_ns(const struct upkeep *upkeep)
{
	return MAX(upkeep->sample_cost_ns * REST_PER_ROUTINE_SAMPLE, ROUTINE_GAP_MIN_NS);
}

/* A sample that a scrape or a drain has taken in the meantime serves as well as our own. */
static void on_sample(int fd, short what, void *context)
{
	struct upkeep *upkeep = context;
	uint64_t began_cpu_ns = cpu_time_ns(), now_ns = clock_now_ns();
	uint64_t since_ns = upkeep->adopted_ns ?: now_ns - MIN(now_ns, routine_gap_ns(upkeep));

	(void)fd;
	(void)what;
	/* Only the time of the first adoption is known. */
	if (adoptions_await(upkeep->adoptions) > 1)
		since_ns = now_ns;
	if (monitor_refresh(upkeep->monitor, since_ns)) {
		upkeep->sample_cost_ns = cpu_time_ns() - began_cpu_ns;
		upkeep->sample_rests_until_ns =
			clock_now_ns() + upkeep->sample_cost_ns * REST_PER_SAMPLE;
	}
	upkeep->adopted_ns = 0;
	/* Give back what a burst of pods, drains or scrapes has left free. */
	malloc_trim(0);
	timer_set(upkeep->sample, clock_now_ns() + routine_gap_ns(upkeep));
}

int upkeep_start(struct upkeep **started, struct event_base *loop, struct monitor *monitor)
{
	struct upkeep *upkeep = NEW(struct upkeep);
	int err;

	*started = upkeep;
	*upkeep = (struct upkeep){ .monitor = monitor, .retry_gap_ns = RETRY_GAP_MIN_NS };
	if (cgroup_watch_open(&upkeep->watcher, loop, on_tree_changed, upkeep))
		log_note("warning: %s", failure_text());
	upkeep->rescan = must(evtimer_new(loop, on_rescan, upkeep));
	upkeep_rescan(upkeep);
	if (!monitor_follows(monitor))
		return 0;

	err = adoptions_subscribe(&upkeep->adoptions, monitor_observer(monitor), loop, on_adoption,
				  upkeep);
	if (err)
		return err;
	upkeep->births = must(evtimer_new(loop, on_births, upkeep));
	upkeep->sample = must(evtimer_new(loop, on_sample, upkeep));
	on_sample(-1, 0, upkeep);
	return 0;
}

void upkeep_stop(struct upkeep **stopping)
{
	struct upkeep *upkeep = *stopping;

	if (!upkeep)
		return;
	event_release(&upkeep->sample);
	event_release(&upkeep->births);
	adoptions_unsubscribe(&upkeep->adoptions);
	event_release(&upkeep->rescan);
	cgroup_watch_close(&upkeep->watcher);
	free(upkeep);
	*stopping = NULL;
}
