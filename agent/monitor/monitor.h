/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps up with the services that `top` and `serve` show, as they come and go. It never gates,
 * edits or signals.
 */
#pragma once

#include "monitor/audit.h"
#include "observe/target.h"
#include "policy/service_stats.h"
#include "sys/cgroup_watch.h"

struct monitor;

/* The monitor covers the cgroups given to monitor_add() or, if there are none, all under `top`. */
struct monitor *monitor_new(struct observer *observer, const struct cgroup *top,
			    const struct options *options);
void monitor_free(struct monitor **freed);

/* Does nothing without --audit. Call it before the first rescan. */
int monitor_begin_audit(struct monitor *monitor, struct event_base *loop);
/* NULL without --audit. */
struct audit *monitor_audit(const struct monitor *monitor);

/* A service is known by its path, so it stays listed when a restart gives it a new cgroup. */
int monitor_add(struct monitor *monitor, const struct cgroup *group);

struct observer *monitor_observer(const struct monitor *monitor);

/* False with --no-follow. */
bool monitor_follows(const struct monitor *monitor);

struct rescan {
	bool has_attached; /* to a service that no sample has covered yet */
	bool needs_retry; /* a service could not be attached to, or a pod has no name yet */
};

/*
 * Attaches to new services, and releases those that have gone. `watcher`, unless it is NULL, is
 * given all that would call for another rescan.
 */
struct rescan monitor_rescan(struct monitor *monitor, struct cgroup_watch *watcher);

/*
 * Makes sure that each service has a sample from `since_ns` or later, without adding it to the
 * history. Returns whether it had to take one.
 */
bool monitor_refresh(struct monitor *monitor, uint64_t since_ns);

/* Samples the services that no sample has covered yet, and leaves the others out. */
void monitor_sample_new(struct monitor *monitor);

/* Samples the services that the last rescan found. The result is valid until the next rescan or
 * sample. */
const struct service_stats_list *monitor_sample(struct monitor *monitor);

/* Whether that cgroup overlaps what the monitor covers. */
bool monitor_covers(const struct monitor *monitor, const char *cgroup_name);
