// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/member.h"

#include "base/explain.h"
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

/* A caller that is not reading loses these lines, and never its notes or its ending. */
static void on_explained(void *context, const char *line)
{
	AUTO_JSON struct json_object *message = json_new();
	struct member *member = context;

	json_set_text(message, "debug", line);
	if (member->wire && wire_has_room_to_spare(member->wire))
		wire_send(member->wire, message);
}

void member_subscribe(struct member *member, const char *cgroup)
{
	member->is_subscribed = true;
	explain_subscribe(cgroup, on_explained, member);
}

void member_disconnect(struct member *member)
{
	explain_unsubscribe(member);
	wire_free(&member->wire);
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
	member_disconnect(member);
}

void member_send_error(struct member *member, const char *cause)
{
	AUTO_JSON struct json_object *message = json_new();

	json_set_text(message, "error", cause);
	wire_send(member->wire, message);
	member_disconnect(member);
}
