// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/duration.h"
#include "base/signame.h"
#include "report/certainty.h"
#include "report/dry_run.h"
#include "report/words.h"

static void sentence_append(struct json_object *list, const char *sentence)
{
	AUTO_FREE char *text = text_for_json(sentence);

	json_object_array_add(list, must(json_object_new_string(text)));
}

static void sentences_set(struct json_object *object, const char *key,
			  const struct sentences *sentences)
{
	struct json_object *list = json_set_list(object, key);

	vector_each(sentence, sentences)
		sentence_append(list, sentence->text);
}

static struct json_object *process_append(struct json_object *list, const struct process *process)
{
	struct json_object *item = json_append_object(list);

	json_set_number(item, "pid", process->pid);
	json_set_text(item, "command", process->comm);
	return item;
}

static void limit_set(struct json_object *object, const char *key, uint64_t limit_ns)
{
	if (limit_ns == FOREVER)
		json_set_text(object, key, NULL);
	else
		json_set_number(object, key, (limit_ns + MS_NS / 2) / MS_NS);
}

static void signals_set(struct json_object *object, const struct signal_forecast *signals)
{
	static const char *const waves[WAVES] = { "first", "second", "rest" };
	struct json_object *planned = json_set_list(object, "signals");
	struct json_object *spared = json_set_list(object, "spared");

	vector_each(each, &signals->planned) {
		struct json_object *item = process_append(planned, &each->process);

		json_set_text(item, "signal", each->signal ? signal_name(each->signal).text : NULL);
		json_set_text(item, "wave", waves[each->wave]);
	}
	vector_each(process, &signals->spared)
		process_append(spared, process);
	json_set_text(object, "sender",
		      signals->sender == SENDER_SYSTEMD ? "systemd" :
		      signals->runtime			?:
							  "ebbtide");
	limit_set(object, "kill_after_ms", signals->grace_min_ns);
	json_set_flag(object, "kill_awaits_timeout", signals->kill_awaits_timeout);
}

static void gates_set(struct json_object *object, const struct forecast *forecast)
{
	static const char *const transports[] = { "tcp", "udp", "unix" };
	static const char *const actions[ACTIONS] = { "refuse", "hold", "sibling", "open" };
	struct json_object *list = json_set_list(object, "gate");

	vector_each(gate, &forecast->gates) {
		struct json_object *item = json_append_object(list);

		json_set_text(item, "transport", transports[gate->transport]);
		json_set_text(item, "address",
			      gate->at.port ? endpoint_string(&gate->at).text : NULL);
		json_set_text(item, "action", actions[gate->action]);
	}
}

void dry_run_set(struct json_object *status, const struct forecast *forecast)
{
	AUTO(certainty_free) struct certainty certainty = certainty_describe(forecast);
	AUTO(sentences_free) struct sentences advice = advice_choose(forecast);
	const struct drain_report *report = &forecast->report;
	struct json_object *warnings;

	json_set_flag(status, "dry_run", true);
	json_set_number(status, "watched_ms", forecast->watched_ns / MS_NS);
	json_set_number(status, "replies", forecast->replies);
	json_set_flag(status, "resident", forecast->has_resident);
	signals_set(status, &forecast->signals);
	gates_set(status, forecast);
	sentences_set(status, "exact", &certainty.exact);
	sentences_set(status, "guessed", &certainty.guessed);
	warnings = json_set_list(status, "warnings");
	if (*report->gate_leak.text)
		sentence_append(warnings, report->gate_leak.text);
	for (int warning = 0; warning < WARNINGS; warning++)
		if (*report->warnings[warning].text)
			sentence_append(warnings, report->warnings[warning].text);
	sentences_set(status, "advice", &advice);
}
