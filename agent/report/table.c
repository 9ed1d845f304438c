// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/table.h"

#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/duration.h"
#include "policy/layouts.h"
#include "report/words.h"

#define SHORT_ID_LENGTH 12

const struct column_spec column_specs[COLUMNS] = {
	[COLUMN_NAME] = { "SERVICE", 0, "a unit, a pod, a container or a cgroup" },
	[COLUMN_STATE] = { "STATE", -14,
			   "with the time that a drain has left; ? if work may be missed" },
	[COLUMN_REQUESTS] = { "REQ", 4, "requests in flight" },
	[COLUMN_SYSCALLS] = { "CALL", 4, "threads in a working syscall" },
	[COLUMN_OTHER] = { "JOB", 3,
			   "all else that would hold a drain: computing, streams, sleeps" },
	[COLUMN_OPEN] = { "OPEN", 5, "open inbound connections" },
	[COLUMN_IDLE] = { "IDLE", 5, "those with nothing in flight; ? if some are unverified" },
	[COLUMN_RATE] = { "REQ/S", 5, "requests answered each second; ? with --no-follow" },
	[COLUMN_OLDEST] = { "OLDEST", 6, "the age of the oldest request" },
};

struct string table_name(const struct service_stats *service)
{
	struct string container = layout_container_id(service->cgroup);

	if (*service->pod.uid.text)
		return string_format("%s%s", *service->pod.name.text ? "" : "pod ",
				     pod_string(&service->pod).text);
	if (*container.text)
		return string_format("container %.*s", SHORT_ID_LENGTH, container.text);
	if (*layout_unit_name(service->cgroup).text)
		return layout_unit_name(service->cgroup);
	return string_format("%s", service->cgroup + MAX((int)strlen(service->cgroup) - 400, 0));
}

static double cell_number(const struct service_stats *service, enum column column)
{
	const struct snapshot *seen = service_stats_snapshot(service);
	uint32_t requests = snapshot_requests(seen), syscalls = seen->counts.work[WORK_SYSCALL];
	const double numbers[COLUMNS] = {
		[COLUMN_STATE] = service->status.state,
		[COLUMN_REQUESTS] = requests,
		[COLUMN_SYSCALLS] = syscalls,
		[COLUMN_OTHER] = snapshot_inflight(seen) - requests - syscalls,
		[COLUMN_OPEN] = seen->counts.connections,
		[COLUMN_IDLE] = seen->counts.idle,
		[COLUMN_RATE] = service->rate,
		[COLUMN_OLDEST] = (double)snapshot_oldest_request_ns(seen),
	};

	return numbers[column];
}

static struct string state_cell(const struct service_stats *service)
{
	const struct service_status *status = &service->status;
	const char *doubt = service_stats_snapshot(service)->incomplete ? "?" : "";
	uint64_t seconds = status->left_ns / SECOND_NS;

	if (*service->problem.text)
		return string_format("not watched");
	if (status->state != STATE_DRAINING || status->left_ns == FOREVER)
		return string_format("%s%s", state_names[status->state], doubt);
	if (seconds < 600)
		return string_format("draining %llus%s", (unsigned long long)seconds, doubt);
	return string_format("draining %llum%s", (unsigned long long)MIN(seconds / 60, 999), doubt);
}

static struct string cell_of(const struct service_stats *service, enum column column)
{
	double number = cell_number(service, column);
	size_t width = (size_t)abs(column_specs[column].width);
	const char *doubt =
		column == COLUMN_IDLE && snapshot_unverified(service_stats_snapshot(service)) ?
			"?" :
			"";
	struct string cell = string_format("%.0f%s", number, doubt);

	if (column == COLUMN_STATE)
		return state_cell(service);
	if (*service->problem.text || (column == COLUMN_OLDEST && !number))
		return string_format("-");
	if (column == COLUMN_RATE && !service->counts_replies)
		return string_format("?");
	if (column == COLUMN_OLDEST)
		return duration_string((uint64_t)number);
	if (column == COLUMN_RATE && number > 0 && number < 10)
		return string_format("%.1f", number);
	return strlen(cell.text) > width ? string_format("%.0fk%s", number / 1000, doubt) : cell;
}

struct string table_cells(const struct service_stats *service)
{
	struct string line = {};

	for (enum column column = COLUMN_STATE; column < COLUMNS; column++)
		line = string_format("%s%*s ", line.text, column_specs[column].width,
				     service ? cell_of(service, column).text :
					       column_specs[column].title);
	return line;
}

struct string table_sparkline(const struct service_stats *service, int samples, bool has_unicode)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const marks[] = { " ", "_", ".", ":", "-", "=", "+", "*", "#" };
	const uint32_t *end = service->history + HISTORY_SAMPLES,
		       *start = end - MIN(samples, HISTORY_SAMPLES);
	const uint64_t steps = ARRAY_SIZE(bars) - 1;
	struct string line = {};
	uint64_t peak = 1;

	for (const uint32_t *each = start; each < end; each++)
		peak = MAX(peak, *each);
	for (const uint32_t *each = start; each < end; each++)
		line = string_format("%s%s", line.text,
				     (has_unicode ? bars : marks)[howmany(*each * steps, peak)]);
	return line;
}

/* Numbers go from the largest down. */
static int by_order(const void *left, const void *right, void *context)
{
	const struct service_stats *a = *(const struct service_stats *const *)left;
	const struct service_stats *b = *(const struct service_stats *const *)right;
	const struct table_order *order = context;
	double difference = cell_number(b, order->column) - cell_number(a, order->column);
	int sign = (difference > 0) - (difference < 0);

	sign = sign							  ?:
		       strverscmp(table_name(a).text, table_name(b).text) ?:
		       strcmp(a->cgroup, b->cgroup);
	return order->is_reversed ? -sign : sign;
}

void table_arrange(struct service_stats_list *rows, const struct service_stats_list *all,
		   const struct table_order *order)
{
	rows->count = 0;
	vector_each(service, all)
		if (strcasestr((*service)->cgroup, order->filter.text) ||
		    strcasestr(table_name(*service).text, order->filter.text))
			vector_append(rows, *service);
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(void *), by_order, (void *)order);
}
