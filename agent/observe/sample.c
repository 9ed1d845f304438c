// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A sample of all targets: one scan, then each target's counters, then the verdict on its jobs. */
#include <bpf/bpf.h>

#include "base/duration.h"
#include "observe/target_private.h"
#include "sys/procs.h"

static void counters_read(struct target *target)
{
	const struct scan_bpf *bpf = target->observer->bpf;
	struct snapshot *seen = &target->seen;
	struct target_counters counters = {};

	if (bpf_map_lookup_elem(bpf_map__fd(bpf->maps.counters_map), &target->group.id, &counters))
		seen->incomplete = "its counts cannot be read";
	seen->active_ns = counters.active_ns;
	seen->replies = counters.replies;
	seen->repeats = counters.repeats;
	seen->repeated_ns = counters.repeated_ns;
	seen->repeating_port = counters.repeating_port;
	seen->may_not_take_turns = counters.may_not_take_turns;
	seen->many_repeat = counters.many_repeat;
	if (counters.sample == bpf->bss->sample)
		seen->counts = counters.counts;

	if (seen->counts.lost)
		seen->incomplete = "it has more sockets than the kernel would track";
	else if (!seen->counts.processes && cgroup_fd_is_populated(target->group.dir_fd))
		seen->incomplete = "its processes were not found";
	else if (procs_check_visible(&target->group))
		seen->incomplete = "some of its processes are outside our PID namespace";
}

uint64_t target_count_replies(const struct target *target)
{
	struct target_counters counters = { .replies = target->seen.replies };

	bpf_map_lookup_elem(bpf_map__fd(target->observer->bpf->maps.counters_map),
			    &target->group.id, &counters);
	return counters.replies;
}

static void sample_begin(struct target *target, uint64_t began_ns)
{
	target->seen = (struct snapshot){
		.taken_ns = began_ns,
		.replies_before = target_count_replies(target),
		.busy_ns = target->seen.busy_ns,
	};
	findings_clear(&target->found);
	tls_take_status(target);
	if (target->config_is_stale && config_store(target, &target->config))
		target->seen.incomplete = "its settings cannot be sent to the kernel";
}

static void sample_finish(struct target *target, int scan_error)
{
	struct snapshot *seen = &target->seen;

	counters_read(target);
	data_ports_mark(&target->found.listeners, &target->found.entrances, seen->counts.transfers);
	target_judge_jobs(target);
	if (snapshot_inflight(seen))
		seen->busy_ns = seen->taken_ns;
	if (scan_error)
		seen->incomplete = "a BPF iterator failed";
	else
		tls_demand_probes(target);
	target->found.cost_ns = clock_now_ns() - seen->taken_ns;
}

static int sample_all(struct observer *observer)
{
	uint64_t began_ns = clock_now_ns();
	int err, target_error;

	observer_warn_of_parsers(observer);
	observer->bpf->bss->sample++;
	vector_each(target, &observer->targets)
		sample_begin(*target, began_ns);
	/* Read the connections first, so that one which the scan misses cannot be a new one. */
	consumer_slots_read(observer);
	err = scan_run(observer, &target_error);
	writes_collect(observer);
	vector_each(target, &observer->targets)
		sample_finish(*target, err);
	return err ?: target_error;
}

int target_sample(struct target *target, uint64_t since_ns)
{
	int err;

	if (target->seen.taken_ns && target->seen.taken_ns >= since_ns)
		return 0;
	err = sample_all(target->observer);
	/* The error may be another target's, and then this one's sample is complete. */
	return target->seen.incomplete ? err : 0;
}

const struct snapshot *target_snapshot(const struct target *target)
{
	return &target->seen;
}

void target_mark_incomplete(struct target *target, const char *reason)
{
	target->seen.incomplete = reason;
}
