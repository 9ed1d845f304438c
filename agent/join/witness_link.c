// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/witness_link.h"

#include "base/duration.h"
#include "join/wire.h"

#define PREDECESSOR_SEES_WORK "the drain that it took over from still sees a request"
#define RESIDENT_SEES_WORK "ebbtide serve still sees a request"

struct witness_link {
	struct leader *leader;
	struct wire *wire; /* NULL once the witness has been dismissed */
	struct residents *residents; /* NULL if the witness is a predecessor */
	uint64_t resident;
	uint64_t heard_ns; /* 0 until our own drain has started */
};

static void witness_dismiss(struct witness_link *link)
{
	wire_free(&link->wire);
	leader_await_witness(link->leader, NULL);
}

static void resident_give_up(struct witness_link *link, const char *what)
{
	residents_give_up(link->residents, link->resident, what);
	witness_dismiss(link);
}

/* A predecessor hangs up when the earlier work is over. */
static void on_predecessor_message(void *link, struct json_object *message)
{
	if (!message)
		witness_dismiss(link);
}

static void on_resident_message(void *context, struct json_object *message)
{
	struct witness_link *link = context;

	link->heard_ns = clock_now_ns();
	if (!message)
		resident_give_up(link, "has gone");
	else if (json_text(message, "error"))
		resident_give_up(link,
				 string_format("has failed: %s", json_text(message, "error")).text);
	else if (!json_flag(message, "in_flight"))
		witness_dismiss(link);
}

struct witness_link *witness_link_to_predecessor(struct event_base *loop, struct leader *leader,
						 int fd, bool sees_work)
{
	struct witness_link *link = NEW(struct witness_link);

	*link = (struct witness_link){ leader,
				       .wire = wire_new(loop, fd, on_predecessor_message, link) };
	leader_await_witness(leader, sees_work ? PREDECESSOR_SEES_WORK : NULL);
	return link;
}

struct witness_link *witness_link_to_resident(struct event_base *loop, struct leader *leader,
					      int fd, struct residents *residents,
					      uint64_t resident)
{
	struct witness_link *link = NEW(struct witness_link);

	*link = (struct witness_link){ leader, wire_new(loop, fd, on_resident_message, link),
				       residents, .resident = resident };
	leader_await_witness(leader, RESIDENT_SEES_WORK);
	return link;
}

void witness_link_free(struct witness_link **freed)
{
	if (*freed)
		wire_free(&(*freed)->wire);
	free(*freed);
	*freed = NULL;
}

void witness_link_check(struct witness_link *link)
{
	if (!link->wire)
		return;
	/* Our own drain has started and has the lock, so it sees all that begins from now on. */
	wire_shut_down(link->wire);
	link->heard_ns = link->heard_ns ?: clock_now_ns();
	if (link->residents && clock_now_ns() >= link->heard_ns + RESIDENT_SILENCE_NS &&
	    !wire_has_input(link->wire))
		resident_give_up(link, "does not answer");
}
