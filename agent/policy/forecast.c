// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/forecast.h"

#include <sys/param.h>

_Static_assert(PROTOCOLS <= 32, "port_forecast.protocols has a bit for each protocol");

struct port_forecast *forecast_find_port(const struct forecast *forecast, uint16_t port)
{
	vector_each(each, &forecast->ports)
		if (each->port == port)
			return each;
	return NULL;
}

void forecast_begin_sample(struct forecast *forecast)
{
	vector_each(port, &forecast->ports) {
		port->encrypted_streak = port->encrypted ? port->encrypted_streak + 1 : 0;
		port->silent = port->joined = port->encrypted = port->unknown = port->multiplexed =
			0;
	}
}

static bool work_has_a_client_waiting(const struct found_work *work)
{
	return work->kind == WORK_REQUEST || work->kind == WORK_RESPONSE ||
	       work->kind == WORK_TRANSACTION;
}

static bool work_is_on_inbound_connection(const struct found_work *work)
{
	return work->peer.port && !work->pid && work->protocol != PROTOCOL_UDP &&
	       (work_has_a_client_waiting(work) || work->kind == WORK_UNVERIFIED ||
		work->kind == WORK_STREAM);
}

void forecast_note_work(struct forecast *forecast, const struct found_work *work)
{
	struct port_forecast *port = forecast_find_port(forecast, work->local.port);
	bool is_encrypted = work->protocol == PROTOCOL_ENCRYPTED || work->protocol == PROTOCOL_TLS;

	if (work_has_a_client_waiting(work))
		forecast->longest_ns = MAX(forecast->longest_ns, work->age_ns);
	if (!port || !work_is_on_inbound_connection(work))
		return;
	port->has_tls |= is_encrypted || work->is_in_tls;
	port->has_lasting_tls |= (is_encrypted || work->is_in_tls) && work->kind == WORK_UNVERIFIED;
	if (!is_encrypted && protocol_has_parser(work->protocol))
		port->protocols |= 1U << work->protocol;

	if (work->is_exact && work->protocol == PROTOCOL_HTTP2 && work->kind == WORK_UNVERIFIED) {
		port->multiplexed++;
		port->multiplexed_max = MAX(port->multiplexed_max, port->multiplexed);
	}
	/* Up to its first reply, a connection is with the parser of the handshake. */
	if (work->is_exact || work->protocol == PROTOCOL_TLS || work->kind == WORK_STREAM)
		return;
	if (work->is_silent)
		port->silent++;
	else if (is_encrypted)
		port->encrypted++;
	else if (protocol_has_parser(work->protocol))
		port->joined++;
	else
		port->unknown++;
}

uint32_t port_count_older(const struct forecast *forecast, const struct port_forecast *port)
{
	uint32_t older = port->silent + port->joined + port->multiplexed_max;

	return forecast->has_resident ? MIN(older, forecast->unverified) : older;
}
