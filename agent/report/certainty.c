// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/certainty.h"

#include "base/duration.h"
#include "report/unread.h"
#include "report/words.h"

/* A connection that is read looks encrypted for a moment, until the service reads its request. */
#define ENCRYPTED_STREAK_MIN 4

#define say(sentences, ...) vector_append(sentences, string_format(__VA_ARGS__))

void certainty_free(struct certainty *certainty)
{
	sentences_free(&certainty->exact);
	sentences_free(&certainty->guessed);
}

static struct string protocols_string(uint32_t protocols)
{
	struct string list = {};

	for (int protocol = 0; protocol < PROTOCOLS; protocol++)
		if (protocols >> protocol & 1)
			list = string_format(
				"%s%s%s", list.text, *list.text ? " and " : "",
				blocker_connection(&(struct found_work){ .protocol = protocol })
					.protocol);
	return list;
}

static struct string tls_outlook_string(const struct forecast *forecast)
{
	const char *library = forecast->tls_library.text, *obstacle = forecast->tls_obstacle.text;

	if (!*library || forecast->report.options->tls == TLS_OFF)
		return (struct string){};
	if (*obstacle)
		return string_format(" If it speaks TLS, %s cannot be read: %s.", library,
				     obstacle);
	return string_format(" If it speaks TLS, %s can be read.", library);
}

static void protocol_describe(struct certainty *certainty, const struct forecast *forecast,
			      const struct port_forecast *port)
{
	const struct tls_status *tls = &forecast->report.seen.tls;
	struct string protocols = protocols_string(port->protocols);
	struct found_work unread = { .protocol = PROTOCOL_ENCRYPTED };

	if (port->has_tls && tls->state == TLS_STATE_READING)
		say(&certainty->exact, "Port %u speaks %s%sTLS, and ebbtide reads inside %s.",
		    port->port, protocols.text, port->protocols ? " in " : "",
		    tls_library_string(tls).text);
	else if (port->has_tls)
		say(&certainty->guessed,
		    "Port %u speaks TLS, so its requests are guessed from sizes and times: %s.",
		    port->port, unread_work_string(&forecast->report, &unread).text);
	else if (port->protocols)
		say(&certainty->exact, "Port %u speaks %s, which ebbtide reads.", port->port,
		    protocols.text);
	else if (!port->unknown)
		say(&certainty->guessed,
		    "Port %u showed no protocol during the watch, so it is not known whether "
		    "ebbtide can read it.%s",
		    port->port, tls_outlook_string(forecast).text);

	if (port->encrypted && port->encrypted_streak >= ENCRYPTED_STREAK_MIN &&
	    tls->state == TLS_STATE_READING)
		say(&certainty->guessed,
		    "On port %u, the plaintext of %s was not seen or not recognised.", port->port,
		    counted(port->encrypted, "connection").text);
	if (port->unknown)
		say(&certainty->guessed,
		    "On port %u, the protocol of %s was not recognised, so a request is presumed "
		    "whenever the client spoke last.",
		    port->port, counted(port->unknown, "connection").text);
}

static void port_describe(struct certainty *certainty, const struct forecast *forecast,
			  const struct port_forecast *port)
{
	uint32_t older = port_count_older(forecast, port);

	if (port->is_ignored) {
		say(&certainty->guessed, "Port %u is ignored, so its requests may be cut.",
		    port->port);
		return;
	}
	protocol_describe(certainty, forecast, port);
	if (older)
		say(&certainty->guessed,
		    "On port %u, %s%s began before the watch, and may hold work that ebbtide did "
		    "not see begin.",
		    port->port, older >= BLOCKERS_MAX ? "at least " : "",
		    counted(older, "connection").text);
}

static bool forecast_has_gate(const struct forecast *forecast, enum transport transport)
{
	vector_each(gate, &forecast->gates)
		if (gate->transport == transport)
			return true;
	return false;
}

static void worker_describe(struct certainty *certainty, const struct forecast *forecast)
{
	if (forecast->worker_hazard)
		say(&certainty->guessed,
		    "It takes jobs from Redis, and would go on fetching during a stop, because %s.",
		    forecast->worker_hazard);
	else if (forecast->worker == WORKER_RECOGNISED)
		say(&certainty->exact,
		    "It takes jobs from Redis with a blocking pop, which a stop would hold back.");
	else if (forecast->worker == WORKER_NAMED)
		say(&certainty->guessed, "A stop would hold back the broker that --consumer names. "
					 "That loses messages if "
					 "the worker uses auto-ack, which ebbtide cannot tell.");
	else if (forecast->worker == WORKER_UNRECOGNISED)
		say(&certainty->guessed,
		    "It uses Redis, but no fetch was recognised, so it may go on taking jobs "
		    "during a stop.");
	if (forecast->worker != WORKER_NONE)
		say(&certainty->guessed,
		    "A job is inferred from its fetch, CPU use, file writes, child processes and "
		    "outbound requests. One that shows none of these looks idle.");
}

struct certainty certainty_describe(const struct forecast *forecast)
{
	struct certainty certainty = {};

	if (forecast->has_resident)
		say(&certainty.exact,
		    "`ebbtide serve` is running, and a stop would use what it has seen.");
	vector_each(port, &forecast->ports)
		port_describe(&certainty, forecast, port);
	if (forecast_has_gate(forecast, TRANSPORT_UNIX))
		say(&certainty.guessed, "Requests on a Unix socket cannot be read, so an open "
					"connection there counts as "
					"work for a limited time (--unix-busy).");
	if (forecast_has_gate(forecast, TRANSPORT_UDP))
		say(&certainty.guessed, "Nothing can prove that a UDP socket is idle.");
	worker_describe(&certainty, forecast);
	return certainty;
}
