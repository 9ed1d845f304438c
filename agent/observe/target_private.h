// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The definition of a target, for the files of this folder only. */
#pragma once

#include "base/explain.h"
#include "observe/explainer.h"
#include "observe/observer_private.h"
#include "observe/target.h"

struct announcer {
	bool is_on;
	struct ids netns_done; /* namespaces whose interfaces have all been covered */
	struct VECTOR(struct tc_link *) links;
};

struct target_tls {
	bool is_watched;
	bool is_drained; /* the next two apply */
	bool expects_new_clients;
	enum tls_mode drain_mode;
	struct prober_job *job; /* NULL until there is a process to survey */
	struct tls_status status;
};

struct target_writes {
	unsigned int users;
	bool is_for_drain; /* one of those is target_trace_writes() */
	struct VECTOR(struct found_write) waiting; /* for the target's next sample */
};

/* See quiet.c. */
struct quiet {
	bool may_apply; /* to the sample under way */
	bool is_spared; /* the sample under way leaves out the TCP iterator */
	unsigned int
		idle_walks; /* how many in a row have found the target as it is now, and idle */
	struct counts before_walk; /* as the file iterator has left them */
	uint64_t replies;

	/* What the last walk found. */
	uint32_t unverified;
	uint32_t sessions;
	uint32_t transfers;
	struct listeners listeners;
};

struct busy_files VECTOR(char *);

struct target {
	struct observer *observer;
	struct cgroup group;
	unsigned int users;

	/* The config and the rules mirror the kernel's maps; config.c keeps them in step. */
	struct target_config config;
	struct rules rules;
	struct busy_files busy_files;
	bool config_is_stale; /* an update failed, and the kernel has another config */
	const struct options *watcher_options; /* NULL, or what is in force between drains */
	struct shortcut_slot *shortcut; /* NULL if all its packets go to the packet program */

	bool is_tracked;
	bool has_foreign_sockets;
	struct target_writes writes;
	struct VECTOR(struct cgroup_link *) cgroup_links;
	struct ids origins_tried; /* other cgroups that its sockets were made in */
	struct announcer announcer;
	struct target_tls tls;
	struct namespaces namespaces;
	const struct consumer_slot *consumer_slot; /* NULL, or the one that samples read */

	struct sample_numbers samples; /* mirrors the kernel's map */
	uint64_t sample_wanted_ns; /* see target_want_sample(); FOREVER if none is */
	uint64_t stale_before_ns; /* an earlier sample lacks something that is needed now */
	struct snapshot seen;
	struct findings found;
	struct quiet quiet;
	struct jobs jobs;
	struct explainer explainer;
	struct losses losses; /* records that no drain has taken yet */
};

static inline struct target *target_find(const struct observer *observer, uint64_t cgroup_id)
{
	vector_each(target, &observer->targets)
		if ((*target)->group.id == cgroup_id)
			return *target;
	return NULL;
}

static inline bool target_is_watched_unfollowed(const struct target *target)
{
	return target->watcher_options && target->watcher_options->no_follow;
}

/* Whether the observer's latest sample, which may be under way, covers the target. */
static inline bool target_is_sampled(const struct target *target)
{
	return target->samples.latest == target->observer->bpf->bss->sample;
}

static inline struct target *target_find_sampled(const struct observer *observer,
						 uint64_t cgroup_id)
{
	struct target *target = target_find(observer, cgroup_id);

	return target && target_is_sampled(target) ? target : NULL;
}

/* config.c */
int config_create(struct target *target, const struct options *options);
void config_destroy(struct target *target);
/* Sends the config to the kernel, and keeps it only if that succeeds. */
int config_store(struct target *target, const struct target_config *config);
int config_store_samples(const struct target *target);

/* shortcut.c. The shortcut must be closed while the config or the rules change. */
void shortcut_claim(struct target *target);
void shortcut_close(const struct target *target);
/* It stays closed if the config or the rules ask for more than the shortcut does. */
void shortcut_reopen(const struct target *target);
void shortcut_release(struct target *target);
void shortcut_add_counters(const struct target *target, struct target_counters *counters);

/* scan.c. Returns an error that spoils the whole scan, and stores one that spoils only a target. */
int scan_run(const struct observer *observer, bool is_for_watcher, int *target_error);

/* quiet.c. The first comes before the TCP iterator, and the second once the counts are read. */
void quiet_check(struct target *target, bool is_for_watcher);
void quiet_finish(struct target *target, int scan_error);

/* findings.c. An error concerns only the finding's target, whose sample is marked incomplete. */
int findings_add(const struct observer *observer, const struct finding *finding);
void findings_clear(struct findings *found);
void findings_free(struct findings *found);

/* namespaces.c */
struct netns *namespaces_find(const struct namespaces *namespaces, __u32 inode);
int namespaces_add(struct namespaces *namespaces, const struct found_netns *found,
		   uint64_t seen_ns);
void namespaces_close(struct namespaces *namespaces);

/* tracking.c */
void tracking_add_origin(struct target *target, uint64_t cgroup_id);
void tracking_stop(struct target *target);

/* tls.c. The first comes before each scan, and the second after each that has not failed. */
void tls_take_status(struct target *target);
void tls_demand_probes(struct target *target);
void tls_end_drain(struct target *target);
void tls_stop(struct target *target);

/* writes.c */
void writes_collect(const struct observer *observer);
void writes_stop(struct target *target);
void writes_hand_over(struct target *target);

/* consumer_slot.c gives each target a copy of what its consumer gate knows. */
void consumer_slots_read(const struct observer *observer);

/* outbound_sessions.c. List them before a scan of all targets, so that one which it misses is not
 * new. */
void outbound_sessions_list(struct observer *observer, struct ids *cookies);
void outbound_sessions_sweep(const struct observer *observer, const struct ids *cookies);

/* jobs.c */
void target_judge_jobs(struct target *target);

/* losses.c */
void losses_add(struct losses *losses, const struct found_loss *loss);
