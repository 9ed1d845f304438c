// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/member.h"

#include "join/ending.h"
#include "join/merge.h"
#include "options/rules.h"

void member_note(struct member *member, const char *line, const struct drain_report *report)
{
	AUTO_JSON struct json_object *message = json_new();

	json_set_text(message, "note", line);
	json_set_flag(message, "signalled", report->signal);
	json_set_flag(message, "cut_work", report->cuts_work);
	json_set_number(message, "paused", report->paused);
	json_set_text(message, "tls", tls_mode_names[report->options->tls]);
	wire_send(member->wire, message);
}

void member_send_debug(struct member *member, const char *line)
{
	AUTO_JSON struct json_object *message = json_new();

	json_set_text(message, "debug", line);
	wire_send(member->wire, message);
}

void member_ask_to_lead(struct member *member, const struct drain_report *report)
{
	AUTO_JSON struct json_object *message = json_new();
	struct rules rules;

	rules_build(&rules, &member->request->options);
	json_set_flag(message, "lead", true);
	json_set_flag(message, "in_flight", successor_must_wait(&report->seen, &rules, FOREVER));
	json_set_flag(message, "signalled", report->took_over);
	json_set_flag(message, "cut_work", report->cuts_work);
	wire_send(member->wire, message);
	member->was_asked_to_lead = true;
}

void member_tell_replaced(struct member *member)
{
	AUTO_JSON struct json_object *message = json_new();

	json_set_flag(message, "replaced", true);
	wire_send(member->wire, message);
}

void member_send_ending(struct member *member, const struct drain_report *report)
{
	AUTO_JSON struct json_object *message = ending_encode(report);

	wire_send(member->wire, message);
	wire_free(&member->wire);
}

void member_send_error(struct member *member, const char *cause)
{
	AUTO_JSON struct json_object *message = json_new();

	json_set_text(message, "error", cause);
	wire_send(member->wire, message);
	wire_free(&member->wire);
}
