// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "monitor/monitor.h"

#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/duration.h"
#include "join/status.h"
#include "monitor/services.h"
#include "policy/layouts.h"
#include "sys/pod.h"

/* However often it is asked to, the monitor samples for at most a quarter of the time. */
#define SAMPLE_DUTY_DIVISOR 4

struct monitored_service {
	struct service_stats stats;
	char *path;
	struct audit *audit; /* the monitor's */
	struct target *target; /* NULL while the service has no processes */
	uint64_t attached_ns;
	bool is_present;
};

struct monitor {
	struct observer *observer;
	const struct cgroup *top;
	const struct options *options;
	struct audit *audit; /* NULL without --audit */
	bool is_named;
	struct VECTOR(struct monitored_service *) services;
	struct service_stats_list stats;
	uint64_t next_sample_ns;
};

struct monitor *monitor_new(struct observer *observer, const struct cgroup *top,
			    const struct options *options)
{
	struct monitor *monitor = NEW(struct monitor);

	*monitor = (struct monitor){ .observer = observer, .top = top, .options = options };
	return monitor;
}

struct observer *monitor_observer(const struct monitor *monitor)
{
	return monitor->observer;
}

bool monitor_follows(const struct monitor *monitor)
{
	return !monitor->options->no_follow;
}

int monitor_begin_audit(struct monitor *monitor, struct event_base *loop)
{
	return monitor->options->audit ? audit_open(&monitor->audit, loop, monitor->observer) : 0;
}

struct audit *monitor_audit(const struct monitor *monitor)
{
	return monitor->audit;
}

static void service_detach(struct monitored_service *service)
{
	if (service->target)
		target_set_watcher(service->target, NULL);
	audit_release(service->audit, service->target);
	target_close(&service->target);
	service->stats.seen = NULL;
	service->stats.sampled_ns = 0;
	service->stats.target_replies = 0;
}

static void service_free(struct monitored_service *service)
{
	service_detach(service);
	service_status_free(&service->stats.status);
	free(service->stats.cgroup);
	free(service->path);
	free(service);
}

void monitor_free(struct monitor **freed)
{
	struct monitor *monitor = *freed;

	if (!monitor)
		return;
	vector_each(service, &monitor->services)
		service_free(*service);
	audit_close(&monitor->audit);
	vector_free(&monitor->services);
	vector_free(&monitor->stats);
	free(monitor);
	*freed = NULL;
}

static struct monitored_service *service_get(struct monitor *monitor, const char *path,
					     const char *name)
{
	struct monitored_service *service;

	vector_each(known, &monitor->services)
		if (!strcmp((*known)->path, path))
			return *known;
	service = NEW(struct monitored_service);
	service->path = must(strdup(path));
	service->stats.cgroup = must(strdup(name));
	service->stats.counts_replies = monitor_follows(monitor);
	service->stats.pod.uid = layout_pod_uid(name);
	vector_append(&monitor->services, service);
	return service;
}

int monitor_add(struct monitor *monitor, const struct cgroup *group)
{
	vector_each(service, &monitor->services) {
		const char *name = (*service)->stats.cgroup;

		if (paths_overlap(name, group->name) && strcmp(name, group->name) != 0)
			return fail(-EINVAL,
				    "cannot watch %s beside %s: one contains the other, so name "
				    "only one of them",
				    group->name, name);
	}
	monitor->is_named = true;
	service_get(monitor, group->path, group->name);
	return 0;
}

static void on_service(void *context, const struct cgroup_entry *entry)
{
	service_get(context, entry->path, entry->name)->is_present = true;
}

static bool service_is_chosen(const struct monitor *monitor, struct monitored_service *service)
{
	struct pod_name *pod = &service->stats.pod;

	if (*pod->uid.text && !*pod->name.text) {
		pod_read_name(pod, monitor->options->pod_logs);
		audit_watch(service->audit, service->target, pod);
	}
	return !*pod->uid.text || monitor->is_named || pod_is_chosen(pod, monitor->options);
}

static int service_follow(const struct monitor *monitor, struct target *target)
{
	target_set_watcher(target, monitor->options);
	if (!monitor_follows(monitor))
		return 0;
	if (monitor->options->given[OPTION_TLS] && monitor->options->tls != TLS_OFF)
		target_watch_tls(target);
	return target_track(target);
}

static void service_attach(struct monitor *monitor, struct monitored_service *service)
{
	AUTO(cgroup_close) struct cgroup group = {};
	struct service_stats *stats = &service->stats;

	stats->problem = (struct string){};
	service->is_present = !cgroup_open_path(&group, service->path);
	if (!service->is_present || !cgroup_fd_is_populated(group.dir_fd))
		return;
	if (target_open(&service->target, monitor->observer, &group, monitor->options) ||
	    service_follow(monitor, service->target)) {
		stats->problem = string_format("%s", failure_text());
		service_detach(service);
		return;
	}
	/* The audit may have kept the target open, and its count, since before a restart. */
	stats->target_replies = target_count_replies(service->target);
	service->attached_ns = clock_now_ns();
	service->audit = monitor->audit;
	audit_watch(service->audit, service->target, &stats->pod);
}

static void services_mark_present(struct monitor *monitor, struct cgroup_watch *watcher)
{
	if (monitor->is_named) {
		vector_each(service, &monitor->services)
			service_watch((*service)->path, (*service)->stats.cgroup, watcher);
		return;
	}
	vector_each(service, &monitor->services)
		(*service)->is_present = false;
	services_find(monitor->top, monitor->options->kubernetes, watcher, on_service, monitor);
}

struct rescan monitor_rescan(struct monitor *monitor, struct cgroup_watch *watcher)
{
	struct rescan rescan = {};
	size_t kept = 0;

	services_mark_present(monitor, watcher);
	/* Remove the services that have gone first, since a new one may contain one of them. */
	vector_each(each, &monitor->services) {
		struct monitored_service *service = *each;
		const struct pod_name *pod = &service->stats.pod;
		bool is_chosen = service_is_chosen(monitor, service);

		/* A target keeps its network namespaces alive, so it goes with its last process. */
		if (service->target &&
		    !cgroup_fd_is_populated(target_cgroup(service->target)->dir_fd))
			service_detach(service);
		rescan.needs_retry |= service->is_present && *pod->uid.text && !*pod->name.text;
		if (is_chosen && (service->is_present || monitor->is_named))
			monitor->services.items[kept++] = service;
		else
			service_free(service);
	}
	monitor->services.count = kept;
	vector_each(each, &monitor->services) {
		struct monitored_service *service = *each;

		if (service->target)
			continue;
		service_attach(monitor, service);
		rescan.has_attached |= service->target != NULL;
		rescan.needs_retry |= *service->stats.problem.text != '\0';
	}
	return rescan;
}

/* Returns whether it had to take a sample. */
static bool service_refresh(struct monitored_service *service, uint64_t since_ns)
{
	const struct snapshot *seen = target_snapshot(service->target);
	uint64_t taken_ns = seen->taken_ns;

	target_sample_with_all(service->target, since_ns);
	if (!target_is_shared(service->target))
		target_prune_namespaces(service->target);
	return seen->taken_ns != taken_ns;
}

bool monitor_refresh(struct monitor *monitor, uint64_t since_ns)
{
	bool has_sampled = false;

	vector_each(service, &monitor->services)
		if ((*service)->target)
			has_sampled |= service_refresh(*service, since_ns);
	return has_sampled;
}

static bool service_is_new(const struct monitored_service *service)
{
	return service->target && target_snapshot(service->target)->taken_ns < service->attached_ns;
}

void monitor_sample_new(struct monitor *monitor)
{
	vector_each(service, &monitor->services)
		if (service_is_new(*service))
			target_want_sample((*service)->target, 0);
	vector_each(service, &monitor->services)
		if (service_is_new(*service))
			target_sample((*service)->target, (*service)->attached_ns);
}

static void service_sample(struct monitored_service *service, uint64_t since_ns)
{
	struct service_stats *stats = &service->stats;

	if (service->target) {
		service_refresh(service, since_ns);
		status_read(service->target, &stats->status);
		stats->seen = target_snapshot(service->target);
	} else {
		service_status_free(&stats->status);
		stats->status =
			(struct service_status){ .state = *stats->problem.text ? STATE_SERVING :
										 STATE_EMPTY };
	}
	service_stats_advance(stats);
}

const struct service_stats_list *monitor_sample(struct monitor *monitor)
{
	uint64_t began_ns = clock_now_ns();
	bool is_due = began_ns >= monitor->next_sample_ns;

	/* Time limits run as if a drain began now, unless a real drain shares the target. */
	vector_each(service, &monitor->services)
		if (is_due && (*service)->target && !target_is_shared((*service)->target))
			target_configure((*service)->target, monitor->options, began_ns);

	monitor->stats.count = 0;
	vector_each(service, &monitor->services) {
		service_sample(*service, is_due ? began_ns : 0);
		if ((*service)->is_present)
			vector_append(&monitor->stats, &(*service)->stats);
	}
	if (is_due)
		monitor->next_sample_ns =
			began_ns + (clock_now_ns() - began_ns) * SAMPLE_DUTY_DIVISOR;
	return &monitor->stats;
}

bool monitor_covers(const struct monitor *monitor, const char *cgroup_name)
{
	if (!monitor->is_named)
		return paths_overlap(monitor->top->name, cgroup_name);
	vector_each(service, &monitor->services)
		if (paths_overlap((*service)->stats.cgroup, cgroup_name))
			return true;
	return false;
}
