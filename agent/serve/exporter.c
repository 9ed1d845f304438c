// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "serve/exporter.h"

#include "base/auto.h"
#include "base/rate.h"
#include "base/timer.h"
#include "join/drain_events.h"
#include "monitor/upkeep.h"
#include "report/metrics.h"
#include "serve/batch.h"

/* After a scrape, pause this many times as long as it took, to leave time for hooks and probes. */
#define REST_PER_SCRAPE 3

struct exporter {
	struct monitor *monitor;
	struct upkeep *upkeep;
	struct drain_events_reader *drain_events;
	struct drain_totals drains;
	const struct hook_totals *hooks;
	struct batch *scrapes;
	struct rate rate;
};

static void on_drain_ended(void *context, const char *cgroup, enum outcome outcome,
			   uint64_t elapsed_ms, uint64_t lost)
{
	struct exporter *exporter = context;

	if (!monitor_covers(exporter->monitor, cgroup))
		return;
	drain_totals_add(&exporter->drains, outcome, elapsed_ms);
	exporter->drains.lost += audit_note_drain(monitor_audit(exporter->monitor), cgroup,
						  elapsed_ms * MS_NS, lost);
}

static uint64_t on_scrapes(void *context, const struct batched_calls *calls)
{
	struct exporter *exporter = context;
	uint64_t began_ns = clock_now_ns();
	AUTO_FREE char *text = NULL;

	upkeep_rescan(exporter->upkeep);
	text = metrics_text(monitor_sample(exporter->monitor), &exporter->drains, exporter->hooks,
			    audit_totals(monitor_audit(exporter->monitor)));
	vector_each(each, calls)
		call_reply(each->call, STATUS_OK, "text/plain; version=0.0.4; charset=utf-8", text);
	return (clock_now_ns() - began_ns) * REST_PER_SCRAPE;
}

int exporter_open(struct exporter **opened, struct event_base *loop, struct monitor *monitor,
		  const struct hook_totals *hooks)
{
	struct exporter *exporter = NEW(struct exporter);

	*opened = exporter;
	exporter->monitor = monitor;
	exporter->hooks = hooks;
	exporter->scrapes = batch_new(loop, on_scrapes, exporter);
	return monitor_begin_audit(monitor, loop)		      ?:
		       upkeep_start(&exporter->upkeep, loop, monitor) ?:
		       drain_events_subscribe(&exporter->drain_events, loop, on_drain_ended,
					      exporter);
}

void exporter_close(struct exporter **closing)
{
	struct exporter *exporter = *closing;

	if (!exporter)
		return;
	drain_events_unsubscribe(&exporter->drain_events);
	batch_free(&exporter->scrapes);
	upkeep_stop(&exporter->upkeep);
	free(exporter);
	*closing = NULL;
}

void exporter_answer(struct exporter *exporter, struct http_call *call)
{
	call_stop_reading(call);
	if (rate_admits(&exporter->rate, clock_now_ns()))
		batch_add(exporter->scrapes, call, NULL);
	else
		call_reply_text(call, STATUS_TOO_MANY, "the limit is 20 scrapes a second");
}
