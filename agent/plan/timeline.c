// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>

#include "base/duration.h"
#include "base/escape.h"
#include "plan/run.h"
#include "sys/command.h"

#define NAME_COLUMN_WIDTH 34

static uint64_t run_elapsed_ms(const struct plan_run *run)
{
	return (clock_now_ns() - run->began_ns) / MS_NS;
}

struct json_object *report_new(const char *path, const char *state)
{
	struct json_object *report = json_new();

	json_set_text(report, "plan", path);
	json_set_text(report, "state", state);
	json_set_text(report, "outcome", NULL);
	json_set_text(report, "phase", NULL);
	json_set_text(report, "reason", NULL);
	json_set_flag(report, "timed_out", false);
	json_set_number(report, "elapsed_ms", 0);
	json_set_list(report, "timeline");
	return report;
}

void timeline_inherit(struct plan_run *run)
{
	struct json_object *entry;

	run->reason = json_text(run->inherited, "reason");
	run->began_ns = json_number(run->inherited, "began_ns");
	json_set_flag(run->report, "timed_out", json_flag(run->inherited, "timed_out"));
	json_each(entry, json_get(run->inherited, "timeline")) {
		json_object_array_add(json_get(run->report, "timeline"), json_object_get(entry));
		if (json_get(entry, "elapsed_ms"))
			continue;
		json_set_text(entry, "outcome", "orphaned");
		if (json_text(entry, "runs_in"))
			command_kill_orphan(json_text(entry, "runs_in"));
	}
}

struct json_object *entry_begin(const struct plan_run *run, const char *kind, const char *name)
{
	struct json_object *entry = json_append_object(json_get(run->report, "timeline"));

	json_set_text(entry, "kind", kind);
	json_set_text(entry, "name", name);
	json_set_text(entry, "phase", run->phase);
	json_set_number(entry, "start_ms", run_elapsed_ms(run));
	json_set_text(entry, "outcome", "running");
	return entry;
}

void entry_end(const struct plan_run *run, struct json_object *entry, const char *outcome,
	       const char *detail)
{
	const char *kind = json_text(entry, "kind");

	json_set_text(entry, "outcome", outcome);
	json_set_number(entry, "elapsed_ms", run_elapsed_ms(run) - json_number(entry, "start_ms"));
	json_set_text(entry, "detail", detail);
	if (strcmp(kind, "phase") != 0)
		run->noted(run->context,
			   string_format("%s %s: %s%s%.*s", kind, json_text(entry, "name"), outcome,
					 detail ? ": " : "", (int)strcspn(detail ?: "", "\n"),
					 detail ?: "")
				   .text);
}

bool timeline_has(const struct plan_run *run, const char *kind, const char *key, const char *text)
{
	AUTO_FREE char *stored = text_for_json(text);
	struct json_object *entry;

	json_each(entry, json_get(run->report, "timeline"))
		if (!strcmp(json_text(entry, "kind"), kind) &&
		    !strcmp(json_text(entry, key) ?: "", stored))
			return true;
	return false;
}

void run_note_timeout(const struct plan_run *run)
{
	json_set_flag(run->report, "timed_out", true);
}

static struct string ms_string(const struct json_object *object, const char *key)
{
	return duration_string(json_number(object, key) * MS_NS);
}

static void entry_write(FILE *page, const struct json_object *entry)
{
	const char *kind = json_text(entry, "kind") ?: "", *name = json_text(entry, "name") ?: "";
	struct string label = strcmp(kind, "phase") ? string_format("  %s %s", kind, name) :
						      string_format("%s", name);

	page_line(page, "  %7s  %-*s %s%s", ms_string(entry, "start_ms").text, NAME_COLUMN_WIDTH,
		  label.text, json_text(entry, "outcome"),
		  json_number(entry, "elapsed_ms") ?
			  string_format(", %s", ms_string(entry, "elapsed_ms").text).text :
			  "");
	for (const char *rest = json_text(entry, "detail") ?: ""; *rest; rest += *rest == '\n') {
		int length = (int)strcspn(rest, "\n");

		page_line(page, "%15s%.*s", "", length, rest);
		rest += length;
	}
}

static struct string headline_string(const struct json_object *report)
{
	const char *state = json_text(report, "state") ?: "", *phase = json_text(report, "phase");
	struct string elapsed = ms_string(report, "elapsed_ms");

	if (!strcmp(state, "running"))
		return string_format("running for %s, in phase %s (pid %s)", elapsed.text,
				     phase ?: "none", json_text(report, "pid"));
	if (!strcmp(state, "died"))
		return string_format("its ebbtide died in phase %s, so it did not finish: run it "
				     "again, or reopen its services with `ebbtide plan resume`",
				     phase ?: "none");
	if (!json_text(report, "outcome"))
		return string_format("it has not run");
	if (phase)
		return string_format("%s after %s, in phase %s", json_text(report, "outcome"),
				     elapsed.text, phase);
	return string_format("%s after %s", json_text(report, "outcome"), elapsed.text);
}

char *timeline_text(struct json_object *report)
{
	struct json_object *entry;
	char *text = NULL;
	size_t size;
	FILE *page = must(open_memstream(&text, &size));

	page_line(page, "%s: %s%s", json_text(report, "plan"), headline_string(report).text,
		  json_flag(report, "timed_out") ? "; a timeout has occurred" : "");
	if (json_text(report, "reason"))
		page_line(page, "  reason: %s", json_text(report, "reason"));
	json_each(entry, json_get(report, "timeline"))
		entry_write(page, entry);
	fclose(page);
	return must(text);
}
