// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Keeps a target's entries in the kernel's maps in step with the agent's copies of them. */
#include <bpf/bpf.h>
#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/duration.h"
#include "observe/target_private.h"
#include "options/rules.h"
#include "sys/rights.h"

/* Streams commonly tick once a second, and this allows for twice that. */
#define STREAM_GAP_MIN_NS (2 * SECOND_NS)

/* Idle runtimes compute in bursts of up to 10 ms, which a threshold of 25 ms in 250 ignores. */
#define CPU_WINDOW_MIN_NS (50 * MS_NS)
#define CPU_WINDOW_MAX_NS (250 * MS_NS)

struct target_change {
	struct rules rules;
	struct target_config config; /* only the fields that config_merge() takes */
	struct job_rule job_rule;
	struct busy_files busy_files;
};

static void busy_files_free(struct busy_files *paths)
{
	vector_each(path, paths)
		free(*path);
	vector_free(paths);
}

int target_change_prepare(struct target_change **prepared, const struct options *options,
			  uint64_t asked_ns)
{
	struct target_change *change = NEW(struct target_change);
	int err = rules_build(&change->rules, options);

	if (err) {
		free(change);
		return err;
	}
	change->config = (struct target_config){
		.unix_busy_ns = options->unix_busy_ns,
		.asked_ns = asked_ns,
		.presume_ns = options->presume_busy_ns,
		.streams_until_ns = time_after(asked_ns, options->streams_ns),
		.stream_gap_ns = MAX(options->settle_ns, STREAM_GAP_MIN_NS),
		.limits_streams = options->given[OPTION_STREAMS] != NULL,
		.unverified_holds = options->unverified == UNVERIFIED_WAIT,
		.served_protocol = options->served_protocol,
		.follows_outbound = options->verb == VERB_RUN || options->verb == VERB_SERVE,
	};
	change->job_rule = (struct job_rule){
		.asked_ns = asked_ns,
		.max_sleep_ns = options->max_sleep_ns,
		.presume_ns = options->presume_busy_ns,
		.cpu_window_ns = MIN(MAX(options->settle_ns, CPU_WINDOW_MIN_NS), CPU_WINDOW_MAX_NS),
		.is_database = protocol_has_long_transactions(options->served_protocol),
		.cpu_share = options->cpu_threshold / 100,
		.ends_fetches = options_strength(options) >= STRENGTH_STOP,
	};
	for (size_t i = 0; i < options->listed_count; i++)
		if (options->listed[i].id == OPTION_BUSY_FILE)
			vector_append(&change->busy_files,
				      option_path(options, options->listed[i].text));
	*prepared = change;
	return 0;
}

void target_change_free(struct target_change **freed)
{
	if (*freed)
		busy_files_free(&(*freed)->busy_files);
	free(*freed);
	*freed = NULL;
}

const struct rules *target_change_rules(const struct target_change *change)
{
	return &change->rules;
}

static struct target_config config_merge(struct target_config config,
					 const struct target_change *change)
{
	config.unix_busy_ns = change->config.unix_busy_ns;
	config.asked_ns = change->config.asked_ns;
	config.presume_ns = change->config.presume_ns;
	config.streams_until_ns = change->config.streams_until_ns;
	config.stream_gap_ns = change->config.stream_gap_ns;
	config.limits_streams = change->config.limits_streams;
	config.unverified_holds = change->config.unverified_holds;
	config.served_protocol = change->config.served_protocol;
	/* A parser that misses a packet loses its place, so nobody turns this off. */
	config.follows_outbound |= change->config.follows_outbound;
	/* A change brings a new deadline, which has not passed yet. */
	config.pause_ns = 0;
	return config;
}

static int entry_write(const struct target *target, const struct bpf_map *map, const void *value)
{
	return bpf_map_update_elem(bpf_map__fd(map), &target->group.id, value, BPF_ANY);
}

static int entry_fail(int err, const char *map)
{
	return fail(err, "cannot update the BPF map of %s: %s%s", map, strerror(-err),
		    err == -ENOMEM ? ". The machine, or ebbtide's own cgroup, is short of memory" :
				     ". See `ebbtide doctor`");
}

static int rules_write(const struct target *target, const struct rules *rules)
{
	int err;

	shortcut_close(target);
	err = entry_write(target, target->observer->bpf->maps.rules_map, rules);
	return err ? entry_fail(err, "rules") : 0;
}

int config_store(struct target *target, const struct target_config *config)
{
	int err;

	shortcut_close(target);
	err = entry_write(target, target->observer->bpf->maps.config_map, config);
	if (err)
		return entry_fail(err, "targets");
	target->config = *config;
	target->config_is_stale = false;
	shortcut_reopen(target);
	return 0;
}

int config_store_samples(const struct target *target)
{
	int err = entry_write(target, target->observer->bpf->maps.sample_numbers, &target->samples);

	return err ? entry_fail(err, "samples") : 0;
}

/* The part of a commit that cannot fail. */
static void change_adopt(struct target *target, const struct target_change *change)
{
	target->rules = change->rules;
	shortcut_reopen(target);
	target->jobs.rule = change->job_rule;
	target->jobs.rule.rules = &target->rules;
	busy_files_free(&target->busy_files);
	vector_each(path, &change->busy_files)
		vector_append(&target->busy_files, must(strdup(*path)));
}

/*
 * No system call updates two maps, and any update may fail to allocate. The config goes first: it
 * is a hundredth of the size of the rules, so restoring it is the likelier to succeed. If even that
 * fails, the next sample restores it before it scans.
 */
int target_commit(struct target *target, const struct target_change *change)
{
	struct target_config old = target->config, config = config_merge(old, change);
	int err = config_store(target, &config);

	if (err)
		return err;
	if (memcmp(&target->rules, &change->rules, sizeof(change->rules)) != 0)
		err = rules_write(target, &change->rules);
	if (err) {
		target->config = old;
		target->config_is_stale =
			entry_write(target, target->observer->bpf->maps.config_map, &old);
		return err;
	}
	change_adopt(target, change);
	return 0;
}

int target_configure(struct target *target, const struct options *options, uint64_t asked_ns)
{
	AUTO(target_change_free) struct target_change *change = NULL;

	return target_change_prepare(&change, options, asked_ns) ?: target_commit(target, change);
}

void target_set_watcher(struct target *target, const struct options *options)
{
	target->watcher_options = options;
}

int config_create(struct target *target, const struct options *options)
{
	AUTO(target_change_free) struct target_change *change = NULL;
	int err = entry_write(target, target->observer->bpf->maps.counters_map,
			      &(struct target_counters){});

	if (err)
		return rights_explain_map(err, "watch another cgroup", TARGETS_MAX,
					  "targets for one ebbtide: watch fewer, as with --under");
	err = target_change_prepare(&change, options, clock_now_ns());
	if (err)
		return err;
	/* The programs know a target by its config, and expect its other entries to be there. */
	err = config_store_samples(target) ?: rules_write(target, &change->rules);
	err = err ?: config_store(target, &change->config);
	if (err)
		return err;
	shortcut_claim(target);
	change_adopt(target, change);
	return 0;
}

void config_destroy(struct target *target)
{
	const struct scan_bpf *bpf = target->observer->bpf;

	shortcut_release(target);
	bpf_map_delete_elem(bpf_map__fd(bpf->maps.config_map), &target->group.id);
	bpf_map_delete_elem(bpf_map__fd(bpf->maps.counters_map), &target->group.id);
	bpf_map_delete_elem(bpf_map__fd(bpf->maps.rules_map), &target->group.id);
	bpf_map_delete_elem(bpf_map__fd(bpf->maps.sample_numbers), &target->group.id);
	busy_files_free(&target->busy_files);
}

const struct rules *target_rules(const struct target *target)
{
	return &target->rules;
}

const struct target_config *target_config(const struct target *target)
{
	return &target->config;
}
