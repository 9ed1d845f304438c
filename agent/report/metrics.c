// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/metrics.h"

#include <inttypes.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/escape.h"
#include "base/output.h"
#include "report/words.h"

enum measure { REQUESTS, SYSCALLS, WORK, CONNECTIONS, IDLE, STREAMS, OLDEST, REPLIES, MEASURES };

static const struct {
	const char *name;
	const char *help;
} measures[MEASURES] = {
	[REQUESTS] = { "inflight_requests", "Requests whose clients are waiting." },
	[SYSCALLS] = { "inflight_syscalls", "Threads in a working call." },
	[WORK] = { "inflight_work", "All that would hold a drain." },
	[CONNECTIONS] = { "connections", "Open inbound connections." },
	[IDLE] = { "idle_connections", "Those with nothing in flight." },
	[STREAMS] = { "streams", "Open WebSockets and event streams." },
	[OLDEST] = { "oldest_request_age_seconds", "Age of the oldest request in flight." },
	[REPLIES] = { "requests_total", "Requests answered, apart from those that are ignored." },
};

static double measure_of(const struct service_stats *service, enum measure measure)
{
	const struct snapshot *seen = service_stats_snapshot(service);
	const double values[MEASURES] = {
		[REQUESTS] = snapshot_requests(seen),
		[SYSCALLS] = seen->counts.work[WORK_SYSCALL],
		[WORK] = snapshot_inflight(seen),
		[CONNECTIONS] = seen->counts.connections,
		[IDLE] = seen->counts.idle,
		[STREAMS] = seen->counts.streams,
		[OLDEST] = (double)snapshot_oldest_request_ns(seen) / SECOND_NS,
		[REPLIES] = (double)service->replies,
	};

	return values[measure];
}

static void metric_begin(FILE *page, const char *name, const char *type, const char *help)
{
	fprintf(page, "# HELP ebbtide_%s %s\n# TYPE ebbtide_%s %s\n", name, help, name, type);
}

static void label_write(FILE *page, char separator, const char *key, const char *bytes)
{
	AUTO_FREE char *text = text_for_label(bytes);

	fprintf(page, "%c%s=\"", separator, key);
	for (const char *each = text; *each; each++)
		fprintf(page, "%s%c", *each == '"' || *each == '\\' ? "\\" : "", *each);
	fputc('"', page);
}

/* `key` is a second label, or NULL. */
static void series_write(FILE *page, const char *name, const struct service_stats *service,
			 const char *key, const char *label, double value)
{
	fprintf(page, "ebbtide_%s", name);
	label_write(page, '{', "cgroup", service->cgroup);
	if (key)
		label_write(page, ',', key, label);
	fprintf(page, "} %.15g\n", value);
}

/* A service that cannot be sampled gets no series, as zeroes would say that it is safe to stop. */
static void measures_write(FILE *page, const struct service_stats_list *services)
{
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		metric_begin(page, measures[measure].name, measure == REPLIES ? "counter" : "gauge",
			     measures[measure].help);
		vector_each(service, services)
			if (!*(*service)->problem.text &&
			    (measure != REPLIES || (*service)->counts_replies))
				series_write(page, measures[measure].name, *service, NULL, NULL,
					     measure_of(*service, measure));
	}
}

static void doubts_write(FILE *page, const struct service_stats_list *services)
{
	static const char *const spots[BLIND_SPOTS] = { [BLIND_TCP] = "tcp",
							[BLIND_UNIX] = "unix",
							[BLIND_UDP] = "udp",
							[BLIND_IO_URING] = "io_uring" };

	metric_begin(page, "unverified", "gauge", "What looks quiet, with no proof that it is.");
	vector_each(service, services)
		for (int spot = 0; spot < BLIND_SPOTS; spot++)
			series_write(page, "unverified", *service, "kind", spots[spot],
				     service_stats_snapshot(*service)->counts.blind[spot]);
	metric_begin(page, "untracked_sockets", "gauge",
		     "Sockets that the kernel had no room to track.");
	vector_each(service, services)
		series_write(page, "untracked_sockets", *service, NULL, NULL,
			     service_stats_snapshot(*service)->counts.lost);
	metric_begin(page, "incomplete", "gauge", "1 if work may have been missed.");
	vector_each(service, services)
		series_write(page, "incomplete", *service, NULL, NULL,
			     service_stats_snapshot(*service)->incomplete != NULL);
}

static void statuses_write(FILE *page, const struct service_stats_list *services)
{
	metric_begin(page, "state", "gauge", "1 for the state that the service is in.");
	vector_each(service, services)
		for (size_t state = 0; state < ARRAY_SIZE(state_names); state++)
			series_write(page, "state", *service, "state", state_names[state],
				     (*service)->status.state == state);

	/* Prometheus uses the labels "namespace" and "pod" for the agent's own pod. */
	metric_begin(page, "pod_info", "gauge", "The pod that a cgroup belongs to.");
	vector_each(service, services) {
		const struct pod_name *pod = &(*service)->pod;

		if (!*pod->uid.text)
			continue;
		fputs("ebbtide_pod_info", page);
		label_write(page, '{', "cgroup", (*service)->cgroup);
		label_write(page, ',', "pod_uid", pod->uid.text);
		label_write(page, ',', "pod_namespace", pod->namespace.text);
		label_write(page, ',', "pod_name", pod->name.text);
		fputs("} 1\n", page);
	}
}

/* These have no cgroup label, since the cgroup has usually gone by the next scrape. */
static void drains_write(FILE *page, const struct drain_totals *drains)
{
	static const double bounds[DRAIN_BUCKETS] = DRAIN_BUCKETS_SECONDS;
	const char *name = "ebbtide_drain_duration_seconds";

	metric_begin(page, "drains_total", "counter", "Drains that have ended.");
	for (size_t outcome = 0; outcome < ARRAY_SIZE(outcome_names); outcome++)
		fprintf(page, "ebbtide_drains_total{outcome=\"%s\"} %" PRIu64 "\n",
			outcome_names[outcome], drains->outcomes[outcome]);
	metric_begin(page, "drain_duration_seconds", "histogram", "How long they took.");
	for (size_t i = 0; i < DRAIN_BUCKETS; i++)
		fprintf(page, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, bounds[i],
			drains->within[i]);
	fprintf(page, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, drains->count);
	fprintf(page, "%s_sum %.3f\n", name, (double)drains->sum_ms / 1000);
	fprintf(page, "%s_count %" PRIu64 "\n", name, drains->count);
}

static void lost_write(FILE *page, uint64_t lost)
{
	metric_begin(page, "lost_requests_total", "counter",
		     "Requests that went unanswered in a drain or, with --audit, at any exit.");
	fprintf(page, "ebbtide_lost_requests_total %" PRIu64 "\n", lost);
}

/* `outcome` is a further label, or NULL. */
static void workload_series_write(FILE *page, const char *name, const struct workload *workload,
				  const char *outcome, double value)
{
	fprintf(page, "ebbtide_workload_%s", name);
	label_write(page, '{', "pod_namespace", workload->namespace);
	label_write(page, ',', "workload", workload->name);
	if (outcome)
		label_write(page, ',', "outcome", outcome);
	fprintf(page, "} %.15g\n", value);
}

static void workloads_write(FILE *page, const struct workloads *workloads)
{
	metric_begin(page, "workload_drains_total", "counter", "The drains of a workload's hooks.");
	vector_each(each, workloads)
		for (size_t outcome = 0; outcome < ARRAY_SIZE(outcome_names); outcome++)
			if (outcome != OUTCOME_LEFT || (*each)->outcomes[outcome])
				workload_series_write(page, "drains_total", *each,
						      outcome_names[outcome],
						      (double)(*each)->outcomes[outcome]);
	metric_begin(page, "workload_drain_seconds_total", "counter",
		     "How long they took, in all.");
	vector_each(each, workloads)
		workload_series_write(page, "drain_seconds_total", *each, NULL,
				      (double)(*each)->sum_ms / 1000);
	metric_begin(page, "workload_lost_requests_total", "counter",
		     "Requests that went unanswered in them.");
	vector_each(each, workloads)
		workload_series_write(page, "lost_requests_total", *each, NULL,
				      (double)(*each)->lost);
	metric_begin(page, "workload_unfinished_total", "counter",
		     "What was still in flight when one timed out.");
	vector_each(each, workloads)
		workload_series_write(page, "unfinished_total", *each, NULL,
				      (double)(*each)->unfinished);
}

static void exits_write(FILE *page, const struct workloads *workloads)
{
	metric_begin(page, "workload_exits_total", "counter", "The exits that --audit has seen.");
	vector_each(each, workloads)
		workload_series_write(page, "exits_total", *each, NULL, (double)(*each)->exits);
	metric_begin(page, "workload_exit_lost_requests_total", "counter",
		     "Requests that they left unanswered.");
	vector_each(each, workloads)
		workload_series_write(page, "exit_lost_requests_total", *each, NULL,
				      (double)(*each)->lost);
}

static void errors_write(FILE *page, const struct hook_totals *hooks)
{
	static const char *const reasons[HOOK_ERRORS] = {
		[HOOK_ERROR_PATH] = "path",	  [HOOK_ERROR_PARAMETER] = "parameter",
		[HOOK_ERROR_REQUEST] = "request", [HOOK_ERROR_POD] = "pod",
		[HOOK_ERROR_DRAIN] = "drain",	  [HOOK_ERROR_FORBIDDEN] = "forbidden",
		[HOOK_ERROR_LIMIT] = "limit",	  [HOOK_ERROR_LOG] = "log",
		[HOOK_ERROR_EVENT] = "event",
	};

	metric_begin(page, "hook_errors_total", "counter", "Hooks with a mistake or a failure.");
	for (size_t error = 0; error < HOOK_ERRORS; error++)
		fprintf(page, "ebbtide_hook_errors_total{reason=\"%s\"} %" PRIu64 "\n",
			reasons[error], hooks->errors[error]);
	metric_begin(page, "dropped_lines_total", "counter",
		     "Lines of output that the reader had no room for.");
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		fprintf(page, "ebbtide_dropped_lines_total{stream=\"%s\"} %" PRIu64 "\n",
			fd == STDOUT_FILENO ? "stdout" : "stderr", output_dropped(fd));
}

char *metrics_text(const struct service_stats_list *services, const struct drain_totals *drains,
		   const struct hook_totals *hooks, const struct exit_totals *exits)
{
	char *text = NULL;
	size_t size;
	FILE *page = must(open_memstream(&text, &size));

	measures_write(page, services);
	doubts_write(page, services);
	statuses_write(page, services);
	drains_write(page, drains);
	lost_write(page, drains->lost + (exits ? exits->lost : 0));
	if (exits)
		exits_write(page, &exits->workloads);
	if (hooks->workloads.count)
		workloads_write(page, &hooks->workloads);
	errors_write(page, hooks);
	metric_begin(page, "build_info", "gauge", "The agent's version.");
	fputs("ebbtide_build_info{version=\"" EBBTIDE_VERSION "\"} 1", page);
	fclose(page);
	return must(text);
}
