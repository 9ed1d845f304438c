// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <signal.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/escape.h"
#include "base/signame.h"
#include "report/plain.h"
#include "report/words.h"

static struct string work_string(const struct snapshot *seen)
{
	const struct found_work *oldest = &seen->blockers[0];

	if (seen->incomplete)
		return string_format("cannot tell, as %s", seen->incomplete);
	if (!seen->blocker_count)
		return string_format("nothing in flight");
	/* A sleep is described by the time that it has left. */
	if (oldest->kind == WORK_SLEEP)
		return string_format("%s, oldest %s", inflight_string(seen).text,
				     blocker_who(oldest).text);
	return string_format("%s, oldest %s for %s", inflight_string(seen).text,
			     blocker_who(oldest).text, duration_string(oldest->age_ns).text);
}

static struct string left_string(uint64_t left_ns)
{
	if (left_ns == FOREVER)
		return string_format("no limit");
	return string_format("%s left", duration_string(left_ns).text);
}

/* A profile's signal goes only to its program, so the awaited processes may have had several. */
static int signal_of(const struct drain_report *report, const struct process *process)
{
	return process->signal ?: report->signal;
}

static struct string awaited_string(const struct drain_report *report, int signal)
{
	AUTO(process_list_free) struct process_list processes = {};

	vector_each(process, &report->awaited)
		if (signal_of(report, process) == signal)
			vector_append(&processes, *process);
	return processes.count ? process_list_string(&processes) : (struct string){};
}

static void write_exits_awaited(FILE *line, const struct drain_report *report)
{
	const char *joint = "for";

	for (int signal = 1; signal < NSIG; signal++) {
		struct string who = awaited_string(report, signal);

		if (!*who.text)
			continue;
		fprintf(line, "%s %s to exit on %s", joint, who.text, signal_name(signal).text);
		joint = ", and";
	}
}

static void write_signals_sent(FILE *line, const struct drain_report *report)
{
	const char *joint = report->took_over ? "an earlier drain has sent" : "sent";

	if (!report->awaited.count)
		fprintf(line, "%s %s to nobody", joint, signal_name(report->signal).text);
	for (int signal = 1; signal < NSIG; signal++) {
		struct string who = awaited_string(report, signal);

		if (!*who.text)
			continue;
		fprintf(line, "%s %s to %s", joint, signal_name(signal).text, who.text);
		joint = ", and";
	}
}

static void write_started(FILE *line, const struct drain_report *report)
{
	static const char *const gates[] = {
		[GATE_REFUSE] = "closed", [GATE_HOLD] = "holding", [GATE_OPEN] = "open"
	};
	const struct options *options = report->options;

	fprintf(line, "draining %s (%s%s, gate %s, %s): %s", report->cgroup,
		verb_names[options->verb], options->now ? " --now" : "",
		gates[report->holds_for_systemd ? GATE_HOLD : options->gate],
		left_string(report->left_ns).text, work_string(&report->seen).text);
}

static void write_progress(FILE *line, const struct drain_report *report)
{
	fprintf(line, "still waiting after %s (%s): ", duration_string(report->elapsed_ns).text,
		left_string(report->left_ns).text);
	if (report->awaits_proxy)
		fprintf(line, "for docker-proxy to exit");
	else if (report->phase == PHASE_KILLED)
		fprintf(line, "for the killed processes to go");
	else if (report->phase == PHASE_SIGNALLED && (!report->awaited.count || report->by_systemd))
		fprintf(line, "for its cgroup to empty");
	else if (report->phase == PHASE_SIGNALLED)
		write_exits_awaited(line, report);
	else if (report->awaits_program)
		fprintf(line, "for %s to answer", report->awaits_program);
	else if (report->seen.blocker_count || report->seen.incomplete)
		fputs(work_string(&report->seen).text, line);
	else if (report->paused)
		fprintf(line, "nothing in flight, until its plan goes on");
	else if (report->last_job.count)
		fprintf(line, "settling, after %s", blocker_who(&report->last_job).text);
	else if (report->min_wait_left_ns)
		fprintf(line, "nothing in flight, %s more of --min-wait",
			duration_string(report->min_wait_left_ns).text);
	else
		fprintf(line, "nothing in flight, settling until it has been quiet for %s",
			duration_string(report->settle_ns).text);
}

static void write_signalled(FILE *line, const struct drain_report *report)
{
	if (report->timed_out)
		fprintf(line, "timed out after %s: ", duration_string(report->elapsed_ns).text);
	if (report->by_systemd)
		fprintf(line, "asked systemd to stop %s",
			process_list_string(&report->awaited).text);
	else
		write_signals_sent(line, report);
	if (report->handed_over)
		fprintf(line, ", which finishes what is in flight by itself");
	else if (report->seen.blocker_count)
		fprintf(line, ", cutting %s", work_string(&report->seen).text);
}

static void write_killed(FILE *line, const struct drain_report *report)
{
	int signal = report->awaited.count ? signal_of(report, &report->awaited.items[0]) :
					     report->signal;
	bool is_common = true;

	vector_each(process, &report->awaited)
		is_common &= signal_of(report, process) == signal;
	fprintf(line, "%s was not enough: killing %s",
		is_common ? signal_name(signal).text : "the stop signal",
		process_list_string(&report->killed).text);
}

char *plain_event(enum drain_event event, const struct drain_report *report)
{
	AUTO_FREE char *raw = NULL;
	size_t size;
	FILE *line = must(open_memstream(&raw, &size));

	if (event == EVENT_STARTED)
		write_started(line, report);
	else if (event == EVENT_GATE_LEAKS)
		fprintf(line, "warning: %s", report->gate_leak.text);
	else if (event == EVENT_WARNING)
		fprintf(line, "warning: %s", report->warnings[report->warning].text);
	else if (event == EVENT_NO_PAUSE)
		fprintf(line, "hint: %s", hint_string(report).text);
	else if (event == EVENT_PAUSED)
		fprintf(line, "the wait is over: %s", work_string(&report->seen).text);
	else if (event == EVENT_SIGNALLED)
		write_signalled(line, report);
	else if (event == EVENT_SIGNALLED_AGAIN)
		fprintf(line, "%s was not enough: sent %s, as the profile %s says",
			signal_name(report->signal).text, signal_name(report->second_signal).text,
			report->profile.text);
	else if (event == EVENT_KILLED)
		write_killed(line, report);
	else
		write_progress(line, report);
	fclose(line);
	return text_for_terminal(must(raw));
}
