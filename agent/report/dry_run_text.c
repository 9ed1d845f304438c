// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <signal.h>
#include <string.h>

#include "base/duration.h"
#include "base/signame.h"
#include "report/certainty.h"
#include "report/dry_run.h"
#include "report/words.h"

/* With the label, a line fits in 100 columns. */
#define TEXT_COLUMNS 86
#define ADDRESSES_NAMED_MAX 8

/* A part of the page. Its label is written only on its first line. */
struct section {
	FILE *page;
	const char *label;
};

static void section_add(struct section *section, struct string paragraph)
{
	for (const char *rest = paragraph.text; *rest; rest += strspn(rest, " ")) {
		size_t length = strlen(rest);
		const char *space =
			length > TEXT_COLUMNS ? memrchr(rest, ' ', TEXT_COLUMNS + 1) : NULL;

		if (space)
			length = space - rest;
		page_line(section->page, "  %-12s%.*s", section->label, (int)length, rest);
		section->label = "";
		rest += length;
	}
}

#define say(section, ...) section_add(section, string_format(__VA_ARGS__))

static void sentences_write(FILE *page, const char *label, const struct sentences *sentences)
{
	struct section section = { page, label };

	vector_each(sentence, sentences)
		section_add(&section, *sentence);
}

static struct string second_signal_time(const struct signal_forecast *signals)
{
	struct string early = {};

	if (signals->second_heeds_titles)
		early = string_format("once its sessions are idle, or ");
	if (signals->second_if_idle_ns != FOREVER)
		early = string_format("%safter %s if no work is open, or ", early.text,
				      duration_string(signals->second_if_idle_ns).text);
	return string_format(" if it is still there: %sjust before any SIGKILL", early.text);
}

static void wave_write(struct section *section, const struct signal_forecast *signals,
		       enum wave wave)
{
	struct string when = {};

	if (wave == WAVE_SECOND)
		when = second_signal_time(signals);
	else if (wave == WAVE_REST)
		when = string_format(", if left behind");
	else if (signals->sender == SENDER_SYSTEMD)
		when = string_format(", after any ExecStop=");
	else if (signals->sender == SENDER_RUNTIME)
		when = string_format(", through %s, so that it is not restarted", signals->runtime);

	for (int signal = 1; signal < NSIG; signal++) {
		AUTO(process_list_free) struct process_list processes = {};

		vector_each(each, &signals->planned)
			if (each->wave == wave && each->signal == signal)
				vector_append(&processes, each->process);
		if (processes.count)
			say(section, "%s%s to %s%s", wave == WAVE_FIRST ? "" : "then ",
			    signal_name(signal).text, process_list_string(&processes).text,
			    when.text);
	}
}

static void systemd_write(struct section *section, const struct signal_forecast *signals)
{
	AUTO(process_list_free) struct process_list processes = {};

	vector_each(each, &signals->planned)
		vector_append(&processes, each->process);
	say(section,
	    "systemd would stop %s, by the unit's ExecStop=, KillSignal= and TimeoutStopSec=",
	    process_list_string(&processes).text);
}

static void signals_write(FILE *page, const struct forecast *forecast)
{
	const struct signal_forecast *signals = &forecast->signals;
	struct string grace = duration_string(signals->grace_min_ns);
	struct section section = { page, "signals:" };

	if (!signals->planned.count) {
		say(&section, "none, since there is no process to stop");
		return;
	}
	if (signals->sender == SENDER_SYSTEMD)
		systemd_write(&section, signals);
	for (int wave = 0; wave < WAVES; wave++)
		wave_write(&section, signals, wave);
	if (signals->grace_min_ns == FOREVER)
		say(&section, "no SIGKILL, however long it takes to exit");
	else if (signals->kill_awaits_timeout)
		say(&section,
		    "SIGKILL to what is left at the timeout, but at least %s after the signal",
		    grace.text);
	else
		say(&section, "SIGKILL to what is left %s after the signal", grace.text);
}

static void wait_write(FILE *page, const struct forecast *forecast)
{
	static const char *const endings[] = {
		[ON_TIMEOUT_FORCE] = "it would signal anyway",
		[ON_TIMEOUT_LEAVE] = "it would leave the service running and gated",
		[ON_TIMEOUT_ABORT] = "it would reopen the service",
	};
	const struct options *options = forecast->report.options;
	struct section section = { page, "wait:" };

	if (!forecast->signals.planned.count) {
		say(&section, "not at all, since there is no process to stop");
		return;
	}
	if (options->now) {
		say(&section, "not at all, because of --now");
		return;
	}
	say(&section, "until nothing has been in flight for %s%s%s",
	    duration_string(options->settle_ns).text, options->min_wait_ns ? ", and at least " : "",
	    options->min_wait_ns ? duration_string(options->min_wait_ns).text : "");
	if (options->timeout_ns != FOREVER)
		say(&section, "at the timeout of %s, %s", duration_string(options->timeout_ns).text,
		    endings[options->on_timeout]);
}

static void profile_write(FILE *page, const struct forecast *forecast)
{
	struct section section = { page, "profile:" };
	const char *name = forecast->report.profile.text, *summary = forecast->profile_summary.text;

	say(&section, "%s%s%s", *name ? name : "none", *summary ? ": " : "", summary);
	if (forecast->profile_signal_is_unused)
		say(&section, "What it says about signals would not apply to this stop.");
	if (forecast->leaves_work_to_program)
		say(&section,
		    "The signal may come while work is in flight, for the program to finish.");
	if (forecast->leaves_transactions_to_program)
		say(&section,
		    "A silent session would be left for the program to finish after the signal.");
}

static struct string addresses_string(const struct forecast *forecast, enum gate_action action)
{
	struct string list = {};
	size_t count = 0, unix_count = 0;

	vector_each(gate, &forecast->gates) {
		if (gate->action != action)
			continue;
		if (gate->transport == TRANSPORT_UNIX)
			unix_count++;
		else if (count++ < ADDRESSES_NAMED_MAX)
			list = string_format("%s%s%s%s", list.text, *list.text ? ", " : "",
					     endpoint_string(&gate->at).text,
					     gate->transport == TRANSPORT_UDP ? " (UDP)" : "");
	}
	if (count > ADDRESSES_NAMED_MAX)
		list = string_format("%s, %zu more", list.text, count - ADDRESSES_NAMED_MAX);
	if (unix_count)
		list = string_format("%s%s%s", list.text, count ? " and " : "",
				     counted(unix_count, "Unix socket").text);
	return list;
}

static void gates_write(FILE *page, const struct forecast *forecast)
{
	static const char *const actions[ACTIONS] = {
		[ACTION_REFUSE] = "be refused",
		[ACTION_HOLD] = "be kept waiting for a successor",
		[ACTION_TO_SIBLING] = "go to another program that shares the port",
		[ACTION_LEAVE_OPEN] = "still be let in",
	};
	struct section section = { page, "gate:" };

	if (!forecast->gates.count)
		say(&section, "nothing to close, since it has no listener");
	for (int action = 0; action < ACTIONS; action++) {
		struct string addresses = addresses_string(forecast, action);

		if (*addresses.text)
			say(&section, "new clients of %s would %s", addresses.text,
			    actions[action]);
	}
}

static void warnings_write(FILE *page, const struct drain_report *report)
{
	section_add(&(struct section){ page, "warning:" }, report->gate_leak);
	for (int warning = 0; warning < WARNINGS; warning++)
		section_add(&(struct section){ page, "warning:" }, report->warnings[warning]);
}

void dry_run_write(FILE *page, const struct forecast *forecast, const char *work)
{
	AUTO(certainty_free) struct certainty certainty = certainty_describe(forecast);
	AUTO(sentences_free) struct sentences advice = advice_choose(forecast);
	const struct process_list *spared = &forecast->signals.spared;
	struct section state = { page, "state:" };

	page_line(page, "%s: dry run, nothing was changed. This is what a stop would do.",
		  forecast->report.cgroup);
	if (forecast->status.state == STATE_DRAINING)
		say(&state, "It is being drained already, and a stop would join that drain.");
	else if (forecast->status.state == STATE_SUSPENDED || forecast->status.state == STATE_LEFT)
		say(&state, "Its gate is closed already, and stays so until `ebbtide resume`.");
	signals_write(page, forecast);
	if (spared->count)
		section_add(&(struct section){ page, "spared:" }, process_list_string(spared));
	profile_write(page, forecast);
	gates_write(page, forecast);
	wait_write(page, forecast);
	page_line(page, "  %-12sfor %s, in which it answered %s",
		  "watched:", duration_string(forecast->watched_ns).text,
		  counted(forecast->replies, "request").text);
	fputs(work, page);
	sentences_write(page, "exact:", &certainty.exact);
	sentences_write(page, "guessed:", &certainty.guessed);
	warnings_write(page, &forecast->report);
	if (advice.count)
		sentences_write(page, "advice:", &advice);
	else
		page_line(page, "  %-12snone", "advice:");
}
