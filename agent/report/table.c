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
	[COLUMN_RATE] = { "REQ/S", 5, "requests answered each second" },
	[COLUMN_OLDEST] = { "OLDEST", 6, "the age of the oldest request" },
};

struct phrase table_name(const struct sighting *service)
{
	struct phrase container = layout_container_id(service->cgroup);

	if (*service->pod.uid.text)
		return phrase("%s%s", *service->pod.name.text ? "" : "pod ",
			      pod_phrase(&service->pod).text);
	if (*container.text)
		return phrase("container %.*s", SHORT_ID_LENGTH, container.text);
	if (*layout_unit_name(service->cgroup).text)
		return layout_unit_name(service->cgroup);
	return phrase("%s", service->cgroup + MAX((int)strlen(service->cgroup) - 400, 0));
}

static double cell_number(const struct sighting *service, enum column column)
{
	const struct snapshot *seen = sighting_snapshot(service);
	uint32_t requests = snapshot_requests(seen), syscalls = seen->counts.work[WORK_SYSCALL];
	const double numbers[COLUMNS] = {
		[COLUMN_STATE] = service->standing.state,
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

static struct phrase state_cell(const struct sighting *service)
{
	const struct standing *standing = &service->standing;
	const char *doubt = sighting_snapshot(service)->incomplete ? "?" : "";
	uint64_t seconds = standing->left_ns / SECOND_NS;

	if (*service->problem.text)
		return phrase("not watched");
	if (standing->state != STATE_DRAINING || standing->left_ns == FOREVER)
		return phrase("%s%s", state_names[standing->state], doubt);
	if (seconds < 600)
		return phrase("draining %llus%s", (unsigned long long)seconds, doubt);
	return phrase("draining %llum%s", (unsigned long long)MIN(seconds / 60, 999), doubt);
}

static struct phrase cell_of(const struct sighting *service, enum column column)
{
	double number = cell_number(service, column);
	size_t width = (size_t)abs(column_specs[column].width);
	const char *doubt =
		column == COLUMN_IDLE && snapshot_unverified(sighting_snapshot(service)) ? "?" : "";
	struct phrase cell = phrase("%.0f%s", number, doubt);

	if (column == COLUMN_STATE)
		return state_cell(service);
	if (*service->problem.text || (column == COLUMN_OLDEST && !number))
		return phrase("-");
	if (column == COLUMN_OLDEST)
		return duration_phrase((uint64_t)number);
	if (column == COLUMN_RATE && number > 0 && number < 10)
		return phrase("%.1f", number);
	return strlen(cell.text) > width ? phrase("%.0fk%s", number / 1000, doubt) : cell;
}

struct phrase table_cells(const struct sighting *service)
{
	struct phrase line = {};

	for (enum column column = COLUMN_STATE; column < COLUMNS; column++)
		line = phrase("%s%*s ", line.text, column_specs[column].width,
			      service ? cell_of(service, column).text : column_specs[column].title);
	return line;
}

struct phrase table_sparkline(const struct sighting *service, int looks, bool has_unicode)
{
	static const char *const bars[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const marks[] = { " ", "_", ".", ":", "-", "=", "+", "*", "#" };
	const uint32_t *end = service->history + HISTORY_LOOKS,
		       *start = end - MIN(looks, HISTORY_LOOKS);
	const uint64_t steps = ARRAY_SIZE(bars) - 1;
	struct phrase line = {};
	uint64_t peak = 1;

	for (const uint32_t *each = start; each < end; each++)
		peak = MAX(peak, *each);
	for (const uint32_t *each = start; each < end; each++)
		line = phrase("%s%s", line.text,
			      (has_unicode ? bars : marks)[howmany(*each * steps, peak)]);
	return line;
}

/* Numbers go from the largest down. */
static int by_order(const void *left, const void *right, void *context)
{
	const struct sighting *a = *(const struct sighting *const *)left;
	const struct sighting *b = *(const struct sighting *const *)right;
	const struct table_order *order = context;
	double difference = cell_number(b, order->column) - cell_number(a, order->column);
	int sign = (difference > 0) - (difference < 0);

	sign = sign							  ?:
		       strverscmp(table_name(a).text, table_name(b).text) ?:
		       strcmp(a->cgroup, b->cgroup);
	return order->is_reversed ? -sign : sign;
}

void table_arrange(struct sightings *rows, const struct sightings *all,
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
