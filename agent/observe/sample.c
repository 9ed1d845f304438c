// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A sample of some targets: one scan, then each target's counters, then the verdict on its jobs. */
#include <bpf/bpf.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/duration.h"
#include "observe/target_private.h"
#include "sys/procs.h"

#define OWNERS_EXPIRY_SAMPLES 8

static void counters_read(struct target *target)
{
	const struct scan_bpf *bpf = target->observer->bpf;
	struct snapshot *seen = &target->seen;
	struct target_counters counters = {};

	if (bpf_map_lookup_elem(bpf_map__fd(bpf->maps.counters_map), &target->group.id, &counters))
		seen->incomplete = "its counts cannot be read";
	shortcut_add_counters(target, &counters);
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
	struct target_counters counters;

	if (bpf_map_lookup_elem(bpf_map__fd(target->observer->bpf->maps.counters_map),
				&target->group.id, &counters))
		return target->seen.replies;
	shortcut_add_counters(target, &counters);
	return counters.replies;
}

uint32_t target_port_protocols(const struct target *target, uint16_t port)
{
	struct target_counters counters;
	size_t slot = port % PORT_SLOTS;

	if (!port || bpf_map_lookup_elem(bpf_map__fd(target->observer->bpf->maps.counters_map),
					 &target->group.id, &counters))
		return 0;
	return (counters.http_ports[slot] == port) << PROTOCOL_HTTP1 |
	       (counters.http2_ports[slot] == port) << PROTOCOL_HTTP2 |
	       (counters.session_ports[slot].port == port) << counters.session_ports[slot].protocol;
}

static void sample_begin(struct target *target, uint64_t began_ns)
{
	uint64_t replies = target_count_replies(target), busy_ns = target->seen.busy_ns;
	bool is_unfollowed = target_is_watched_unfollowed(target) && !target->is_tracked;
	int err = 0;

	snapshot_clear(&target->seen);
	target->seen.taken_ns = began_ns;
	target->seen.replies_before = replies;
	target->seen.busy_ns = busy_ns;
	findings_clear(&target->found);
	if (target->sample_wanted_ns <= began_ns)
		target->sample_wanted_ns = FOREVER;
	target->samples = (struct sample_numbers){ .latest = target->observer->bpf->bss->sample,
						   .previous = target->samples.latest };
	tls_take_status(target);
	if (target->config.is_unfollowed != is_unfollowed) {
		target->config.is_unfollowed = is_unfollowed;
		target->config_is_stale = true;
	}
	if (target->config_is_stale)
		err = config_store(target, &target->config);
	if (config_store_samples(target) || err)
		target->seen.incomplete = "its settings cannot be sent to the kernel";
}

static void sample_finish(struct target *target, int scan_error)
{
	struct snapshot *seen = &target->seen;

	counters_read(target);
	quiet_finish(target, scan_error);
	data_ports_mark(&target->found.listeners, &target->found.entrances, seen->counts.transfers);
	writes_hand_over(target);
	target_judge_jobs(target);
	if (snapshot_inflight(seen))
		seen->busy_ns = seen->taken_ns;
	if (scan_error)
		seen->incomplete = "a BPF iterator failed";
	else
		tls_demand_probes(target);
}

/* A drain's gate waits for its first sample, so that leaves out the drains that are under way. */
static bool target_shares_sample(const struct target *target, const struct target *asker,
				 uint64_t began_ns)
{
	return target == asker || (target->sample_wanted_ns <= began_ns &&
				   target->config.draining == asker->config.draining);
}

/*
 * Expiring the owners of closed sockets walks a large map, so it is put off if a gate may be
 * waiting. It cannot be put off for ever: with --no-follow, there may be no samples but those of
 * `status`.
 */
static void sample_number(struct observer *observer, const struct target *asker)
{
	struct scan_bpf__bss *bss = observer->bpf->bss;
	bool may_begin_drain = asker && target_is_shared(asker) && !asker->config.draining;
	unsigned int gap = may_begin_drain ? 2 * OWNERS_EXPIRY_SAMPLES : OWNERS_EXPIRY_SAMPLES;

	bss->sample++;
	bss->expires_owners = bss->sample >= observer->owners_expired_in + gap;
	if (bss->expires_owners)
		observer->owners_expired_in = bss->sample;
}

/* With no `asker`, the sample covers all targets. */
static int sample_take(struct observer *observer, const struct target *asker)
{
	AUTO(ids_free) struct ids sessions = {};
	uint64_t began_ns = clock_now_ns();
	int err, target_error;

	observer_warn_of_parsers(observer);
	sample_number(observer, asker);
	vector_each(target, &observer->targets)
		if (!asker || target_shares_sample(*target, asker, began_ns))
			sample_begin(*target, began_ns);
	/* Read the connections first, so that one which the scan misses cannot be a new one. */
	consumer_slots_read(observer);
	if (!asker)
		outbound_sessions_list(observer, &sessions);
	explainers_prepare(observer);
	err = scan_run(observer, !asker, &target_error);
	writes_collect(observer);
	vector_each(each, &observer->targets) {
		struct target *target = *each;

		if (!target_is_sampled(target))
			continue;
		sample_finish(target, err);
		/* A drain paces itself by the cost of its own samples, and not by a scrape's. */
		if (asker || !target->config.draining)
			target->found.cost_ns = clock_now_ns() - began_ns;
	}
	if (!err)
		outbound_sessions_sweep(observer, &sessions);
	explainers_tell(observer);
	return err ?: target_error;
}

static int sample_refresh(struct target *target, uint64_t since_ns, bool covers_all)
{
	int err;

	if (target->seen.taken_ns && target->seen.taken_ns >= since_ns)
		return 0;
	err = sample_take(target->observer, covers_all ? NULL : target);
	/* The error may be another target's, and then this one's sample is complete. */
	return target->seen.incomplete ? err : 0;
}

int target_sample(struct target *target, uint64_t since_ns)
{
	return sample_refresh(target, MAX(since_ns, target->stale_before_ns), false);
}

int target_sample_with_all(struct target *target, uint64_t since_ns)
{
	return sample_refresh(target, since_ns, true);
}

void target_want_sample(struct target *target, uint64_t from_ns)
{
	target->sample_wanted_ns = from_ns;
}

const struct snapshot *target_snapshot(const struct target *target)
{
	return &target->seen;
}

void target_mark_incomplete(struct target *target, const char *reason)
{
	target->seen.incomplete = reason;
}
