// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* `stop --dry-run`. It takes no lock and joins no drain, so no other ebbtide knows of it. */
#include <sys/param.h>

#include "base/timer.h"
#include "cli/status.h"
#include "cli/verbs.h"
#include "drain/rehearsal.h"
#include "join/status.h"
#include "report/dry_run.h"
#include "report/json.h"
#include "report/libraries.h"
#include "report/plain.h"
#include "sys/systemd.h"

static void on_interrupt(void *loop, int signal)
{
	(void)signal;
	event_base_loopbreak(loop);
}

/* An agent is asked for a `status` and nothing else, so even one of another build stops nothing. */
static struct options status_options(const struct options *stop)
{
	struct options options = *stop;

	options.verb = VERB_STATUS;
	options.listed_count = 0;
	for (size_t i = 0; i < stop->listed_count; i++)
		if (option_applies(stop->listed[i].id, VERB_STATUS))
			options.listed[options.listed_count++] = stop->listed[i];
	for (int id = 0; id < OPTIONS; id++)
		if (!option_applies(id, VERB_STATUS))
			options.given[id] = NULL;
	return options;
}

static void resident_view_adopt(struct forecast *forecast, const struct json_object *reply)
{
	const struct json_object *report = json_get(reply, "report");
	double oldest = json_object_get_double(json_get(report, "oldest"));

	forecast->has_resident = true;
	forecast->inflight = json_number(report, "inflight");
	forecast->unverified = json_number(report, "unverified");
	forecast->longest_ns = MAX(forecast->longest_ns, (uint64_t)(oldest * SECOND_NS));
	vector_each(port, &forecast->ports)
		port->protocols |= json_number(json_get(reply, "protocols"),
					       string_format("%u", port->port).text);
}

static void libraries_note(struct forecast *forecast, const struct tls_inventory *libraries)
{
	struct drain_report *report = &forecast->report;
	const struct tls_entry *best = libraries->items;

	if (!libraries->count)
		return;
	vector_each(entry, libraries)
		if (entry->can_read + entry->can_announce > best->can_read + best->can_announce)
			best = entry;
	forecast->tls_library = string_format("%s", best->library);
	if (!best->can_read)
		forecast->tls_obstacle = best->reason;
	forecast->can_announce_in_tls =
		best->can_announce && report->seen.tls.state != TLS_STATE_FAILED;
	/* A stop would warn of this only once it had tried. */
	if (report->options->tls == TLS_ANNOUNCE && !forecast->can_announce_in_tls)
		report->warnings[WARNING_TLS] = string_format(
			"--tls announce could not tell the clients of %s to leave: %s",
			best->library,
			best->can_announce ? report->seen.tls.reason : best->reason.text);
}

/* --gate open does not reopen what an earlier command has left closed. */
static void closed_gate_note(struct forecast *forecast)
{
	if (forecast->status.state != STATE_SUSPENDED && forecast->status.state != STATE_LEFT)
		return;
	vector_each(gate, &forecast->gates)
		if (gate->transport == TRANSPORT_TCP && gate->action == ACTION_LEAVE_OPEN)
			gate->action = ACTION_REFUSE;
}

static void json_print(const struct forecast *forecast, const struct json_object *reply,
		       const struct tls_inventory *libraries)
{
	const struct drain_report *report = &forecast->report;
	AUTO_JSON struct json_object *json =
		forecast->has_resident ?
			json_object_get(json_get(reply, "report")) :
			json_status(report->cgroup, &forecast->status, &report->seen);

	json_set_text(json, "profile", *report->profile.text ? report->profile.text : NULL);
	libraries_set(json, libraries);
	dry_run_set(json, forecast);
	puts(json_line(json));
}

static void forecast_print(struct forecast *forecast, struct residents *residents,
			   const struct cgroup *group)
{
	const struct options *options = forecast->report.options;
	struct options asked = status_options(options);
	AUTO(answer_free) struct answer answer = status_ask(residents, group, &asked);
	AUTO(tls_inventory_free) struct tls_inventory libraries = {};
	AUTO_FREE char *work = plain_work(&forecast->report.seen);
	const char *resident_work = json_text(answer.reply, "work");

	if (resident_work)
		resident_view_adopt(forecast, answer.reply);
	closed_gate_note(forecast);
	libraries_find(group, &libraries);
	libraries_note(forecast, &libraries);
	if (options->json)
		json_print(forecast, answer.reply, &libraries);
	else if (!options->quiet)
		dry_run_write(stdout, forecast, resident_work ?: work);
	fflush(stdout);
}

static int rehearse(const struct invocation *invocation, struct residents *residents,
		    const struct cgroup *group, pid_t standin)
{
	AUTO(loop_release) struct event_base *loop = loop_new();
	AUTO(rehearsal_free) struct rehearsal *rehearsal = NULL;
	struct forecast *forecast;
	int err = rehearsal_start(&rehearsal,
				  &(struct rehearsal_setup){
					  .loop = loop,
					  .observer = residents->observer,
					  .group = group,
					  .terms = { &invocation->options, invocation->launched_ns,
						     systemd_victim_from_environment(group) },
					  .standin = standin,
				  });

	if (err)
		return err;
	log_note("dry run: watching %s for a moment", group->name);
	loop_run_with_interrupts(loop, on_interrupt, loop);
	err = rehearsal_conclude(rehearsal, &forecast);
	err = err ?: status_read(rehearsal_target(rehearsal), &forecast->status);
	if (!err)
		forecast_print(forecast, residents, group);
	return err;
}

int dry_run(const struct invocation *invocation, const struct cgroup *group)
{
	AUTO(residents_free) struct residents residents = { .use = OBSERVER_TRACKS_SOON };
	pid_t standin = standin_leave(group);

	if (residents_load_observer(&residents) || rehearse(invocation, &residents, group, standin))
		return report_failure(EXIT_ERROR);
	return EXIT_SUCCESS;
}
