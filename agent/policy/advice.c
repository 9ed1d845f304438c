// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/advice.h"

#include "base/auto.h"
#include "base/duration.h"

#define HTTP_PROTOCOLS (1U << PROTOCOL_HTTP1 | 1U << PROTOCOL_HTTP2)

/* Each adviser returns an empty string if it has nothing to say. */
typedef struct string adviser(const struct forecast *forecast, const struct options *options);

static struct string advise_waiting(const struct forecast *forecast, const struct options *options)
{
	if (!options->now || !(forecast->inflight || forecast->replies))
		return (struct string){};
	return string_format("The service is at work, and --now does not wait: leave --now out, so "
			     "that the work can finish.");
}

/* A request that has used half of the timeout shows that requests come near it. */
static struct string advise_timeout(const struct forecast *forecast, const struct options *options)
{
	if (options->now || !forecast->longest_ns || forecast->longest_ns < options->timeout_ns / 2)
		return (struct string){};
	return string_format("Work on one connection has already taken %s, and the timeout is %s: "
			     "give a longer --timeout if such work must finish.",
			     duration_string(forecast->longest_ns).text,
			     duration_string(options->timeout_ns).text);
}

/* Only HTTP has a way to tell a client to leave. */
static bool port_has_https_clients_that_stay(const struct port_forecast *port)
{
	return port->has_lasting_tls && !port->is_ignored &&
	       (!port->protocols || port->protocols & HTTP_PROTOCOLS);
}

static struct string advise_tls(const struct forecast *forecast, const struct options *options)
{
	const struct tls_status *tls = &forecast->report.seen.tls;
	bool may_announce = forecast->can_announce_in_tls && !options->no_announce &&
			    !forecast->leaves_work_to_program && forecast->replies;

	if (options->now || options->tls == TLS_ANNOUNCE)
		return (struct string){};
	vector_each(port, &forecast->ports) {
		if (port->has_tls && options->tls == TLS_OFF && tls->state == TLS_STATE_READABLE)
			return string_format(
				"Leave out --tls off, so that the requests inside TLS on "
				"port %u are counted and not guessed.",
				port->port);
		if (may_announce && port_has_https_clients_that_stay(port))
			return string_format(
				"Clients keep their TLS connections to port %u open, and may keep "
				"a "
				"stop waiting until its timeout: if they speak HTTP, add --tls "
				"announce, which tells them to leave.",
				port->port);
	}
	return (struct string){};
}

static struct string advise_resident(const struct forecast *forecast, const struct options *options)
{
	(void)options;
	vector_each(port, &forecast->ports)
		if (!forecast->has_resident && port_count_older(forecast, port))
			return string_format(
				"Keep `ebbtide serve` running, so that a stop has seen each "
				"connection from its start and has less to guess.");
	return (struct string){};
}

static struct string advise_busy_file(const struct forecast *forecast,
				      const struct options *options)
{
	if ((forecast->worker != WORKER_UNSEEN && forecast->worker != WORKER_UNRECOGNISED) ||
	    forecast->leaves_work_to_program || options->given[OPTION_BUSY_FILE] || options->now)
		return (struct string){};
	return string_format(
		"If its jobs can be silent for a while, have the service keep a file for "
		"as long as it has a job, and name that file with --busy-file.");
}

struct sentences advice_choose(const struct forecast *forecast)
{
	static adviser *const advisers[] = { advise_waiting, advise_timeout, advise_tls,
					     advise_resident, advise_busy_file };
	struct sentences advice = {};

	for (size_t i = 0; i < ARRAY_SIZE(advisers); i++) {
		struct string sentence = advisers[i](forecast, forecast->report.options);

		if (*sentence.text)
			vector_append(&advice, sentence);
	}
	return advice;
}
