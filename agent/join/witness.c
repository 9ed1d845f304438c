// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/witness.h"

#include "base/timer.h"
#include "join/merge.h"
#include "options/rules.h"

#define SAMPLE_GAP_NS (100 * MS_NS)

struct witness {
	struct target *target;
	struct rules rules; /* the successor's rules */
	struct event *timer;
	uint64_t replaced_ns;
	int successor_fd;
};

static void on_timer(int fd, short what, void *context)
{
	struct witness *witness = context;
	struct target *target = witness->target;

	(void)fd;
	(void)what;
	if (target && !target_sample(target, clock_now_ns()) &&
	    successor_must_wait(target_snapshot(target), &witness->rules, witness->replaced_ns))
		timer_set(witness->timer,
			  clock_now_ns() + SAMPLE_GAP_NS + target_findings(target)->cost_ns);
	else
		fd_close(&witness->successor_fd);
}

struct witness *witness_new(struct event_base *loop, struct observer *observer,
			    const struct cgroup *group, const struct options *options,
			    int successor_fd)
{
	struct witness *witness = NEW(struct witness);

	witness->successor_fd = successor_fd;
	witness->replaced_ns = clock_now_ns();
	/* The drain has the target open already, so this shares it. */
	target_open(&witness->target, observer, group, options);
	rules_build(&witness->rules, options);
	witness->timer = must(evtimer_new(loop, on_timer, witness));
	timer_set(witness->timer, 0);
	return witness;
}

bool witness_is_over(const struct witness *witness)
{
	return witness->successor_fd < 0;
}

void witness_free(struct witness **freed)
{
	struct witness *witness = *freed;

	if (!witness)
		return;
	event_free(witness->timer);
	fd_close(&witness->successor_fd);
	target_close(&witness->target);
	free(witness);
	*freed = NULL;
}
