// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/plain.h"

#include <string.h>
#include <sys/param.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/escape.h"
#include "base/signame.h"
#include "report/next_steps.h"
#include "report/unread.h"
#include "report/words.h"

#define DOUBTS_SHOWN_MAX 10

static void write_works(FILE *page, const struct found_work *works, size_t count)
{
	for (const struct found_work *work = works; work < works + count; work++) {
		struct connection_words words = blocker_connection(work);

		page_line(page, "    %-10s %6s  %s%s%s%s%s%s%s%s", blocker_kind(work),
			  duration_string(work->age_ns).text, blocker_who(work).text,
			  *words.protocol ? "  " : "", words.protocol, words.layer,
			  *words.method.text ? " " : "", words.method.text,
			  *words.path.text ? " " : "", words.path.text);
	}
}

static void write_blockers(FILE *page, const char *label, const struct snapshot *seen)
{
	if (seen->blocker_count)
		page_line(page, "  %-12s%s", label, inflight_string(seen).text);
	write_works(page, seen->blockers, seen->blocker_count);
	if (snapshot_unlisted(seen))
		page_line(page, "    and %u more", snapshot_unlisted(seen));
	if (seen->incomplete)
		page_line(page, "  incomplete: %s", seen->incomplete);
}

static void write_unverified(FILE *page, const struct snapshot *seen)
{
	if (seen->nonblocking_count)
		page_line(page, "  not awaited:");
	write_works(page, seen->nonblocking, seen->nonblocking_count);
	if (snapshot_unverified(seen))
		page_line(page, "  unverified: %s", unverified_string(seen).text);
}

char *plain_work(const struct snapshot *seen)
{
	char *text = NULL;
	size_t size;
	FILE *page = must(open_memstream(&text, &size));

	if (!seen->blocker_count)
		page_line(page, "  in flight:  nothing that can be seen");
	write_blockers(page, "in flight:", seen);
	write_unverified(page, seen);
	fclose(page);
	return must(text);
}

/* Writes the doubts that no other part of the report names. */
static void write_other_doubts(FILE *page, const struct drain_report *report)
{
	AUTO(works_free) struct works others = account_list_uncut(&report->account);
	size_t shown = MIN(others.count, DOUBTS_SHOWN_MAX);

	if (shown)
		page_line(page, "  in doubt:");
	write_works(page, others.items, shown);
	if (others.count > shown)
		page_line(page, "    and more");
}

/* Many connections share one reason, which is written once. */
static void write_unread(FILE *page, const struct drain_report *report, const struct works *doubts)
{
	struct VECTOR(struct string) written = {};

	vector_each(work, doubts) {
		struct string reason = unread_work_string(report, work);
		bool is_new = *reason.text;

		vector_each(earlier, &written)
			is_new &= strcmp(earlier->text, reason.text) != 0;
		if (!is_new)
			continue;
		page_line(page, "  not read:   %s: %s", blocker_who(work).text, reason.text);
		vector_append(&written, reason);
	}
	vector_free(&written);
}

static struct string fate_string(const struct drain_report *report)
{
	if (report->continues)
		return string_format(
			"this command has given up, and the drain goes on for another caller");
	if (report->exited && report->seen.blocker_count)
		return string_format("it exited by itself, with work in flight");
	if (report->spared_callers)
		return string_format(
			"only the caller and its shells are there, and they are left running");
	if (report->exited)
		return string_format("its processes had exited");
	if (report->gated && report->outcome == OUTCOME_DRAINED)
		return string_format("suspended until `ebbtide resume`");
	if (report->gated)
		return string_format("running and gated until `ebbtide resume`");
	if (report->outcome == OUTCOME_ABORTED && report->signal)
		return string_format("open again, but it has been sent %s",
				     signal_name(report->signal).text);
	if (report->killed.count)
		return string_format("killed, as it had not exited in time");
	if (report->by_systemd)
		return string_format("stopped by systemd");
	if (report->second_signal)
		return string_format("stopped by %s, and then %s", signal_name(report->signal).text,
				     signal_name(report->second_signal).text);
	if (report->signal)
		return string_format("stopped by %s", signal_name(report->signal).text);
	if (report->outcome == OUTCOME_ABORTED)
		return string_format("still running, and open to new connections");
	return string_format("still running");
}

static const char *cause_text(const struct drain_report *report)
{
	if (report->timed_out)
		return " (timed out)";
	return outcome_exit_code(report->outcome) == EXIT_STILL_RUNNING ? " (interrupted)" : "";
}

char *plain_ending(const struct drain_report *report)
{
	bool was_cut = report->outcome == OUTCOME_FORCED || report->exited ||
		       (report->outcome == OUTCOME_DRAINED && report->signal);
	AUTO(works_free) struct works doubts = report_doubts(report);
	char *text = NULL;
	size_t size;
	FILE *page = must(open_memstream(&text, &size));

	page_line(page, "%s: %s after %s%s; %s", report->cgroup, outcome_names[report->outcome],
		  duration_string(report->elapsed_ns).text, cause_text(report),
		  fate_string(report).text);
	page_line(page, "  %s", certainty_string(&report->account, &doubts).text);
	next_steps_write(page, report, doubts.count);
	if (report->options->reason)
		page_line(page, "  reason:     %s", report->options->reason);
	if (*report->profile.text)
		page_line(page, "  profile:    %s", report->profile.text);
	write_blockers(page, was_cut ? "cut:" : "in flight:", &report->seen);
	vector_each(process, &report->killed)
		page_line(page, "  killed:     %s[%d]", process->comm, process->pid);
	if (report->holder)
		page_line(page,
			  "  holding:    new connections wait up to %s for a successor (pid %d)",
			  duration_string(report->options->hold_for_ns).text, report->holder);
	write_unverified(page, &report->seen);
	write_other_doubts(page, report);
	write_unread(page, report, &doubts);
	if (*report->gate_leak.text)
		page_line(page, "  warning:    %s", report->gate_leak.text);
	for (int warning = 0; warning < WARNINGS; warning++)
		if (*report->warnings[warning].text)
			page_line(page, "  warning:    %s", report->warnings[warning].text);
	if (report->timed_out && *hint_string(report).text)
		page_line(page, "  hint:       %s", hint_string(report).text);
	fclose(page);
	return must(text);
}

static struct string status_string(const struct service_status *status)
{
	struct string since = duration_string(status->for_ns);

	switch (status->state) {
	case STATE_DRAINING:
		return string_format("draining for %s (%s, pid %d, times out in %s)", since.text,
				     verb_names[status->verb], status->pid,
				     duration_string(status->left_ns).text);
	case STATE_SUSPENDED:
		return string_format("suspended for %s; `ebbtide resume` reopens it", since.text);
	case STATE_LEFT:
		return string_format("left gated by a timeout %s ago; `ebbtide resume` reopens it",
				     since.text);
	default:
		return string_format("%s", state_names[status->state]);
	}
}

char *plain_status(const char *cgroup, const struct service_status *status,
		   const struct snapshot *seen)
{
	const struct counts *counts = &seen->counts;
	char *text = NULL;
	size_t size;
	FILE *page = must(open_memstream(&text, &size));

	page_line(page, "%s: %s", cgroup, status_string(status).text);
	if (*status->cgroup.text)
		page_line(page, "  the %s %s",
			  status->state == STATE_DRAINING ? "drain is of" : "gate is on",
			  status->cgroup.text);
	if (status->reason)
		page_line(page, "  reason:     %s", status->reason);
	if (*status->profile.text)
		page_line(page, "  profile:    %s", status->profile.text);
	page_line(page, "  %s, %s (%u idle), %s, %s",
		  counted(snapshot_requests(seen), "request").text,
		  counted(counts->connections, "connection").text, counts->idle,
		  counted(counts->work[WORK_SYSCALL], "working syscall").text,
		  counted(counts->processes, "process").text);
	write_blockers(page, "in flight:", seen);
	if (status->state != STATE_EMPTY && !seen->blocker_count && !seen->incomplete)
		page_line(page, "  nothing that can be seen is in flight");
	write_unverified(page, seen);
	fclose(page);
	return must(text);
}
