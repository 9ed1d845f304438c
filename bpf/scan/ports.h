/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a port is likely to speak, for a connection on it that has shown nothing itself. */
#pragma once

#include "maps.h"

static __always_inline __u16 tcp_port(struct tcp_sock *tp)
{
	return ((struct sock_common *)tp)->skc_num;
}

static void port_note_session(const struct conn *conn, struct tcp_sock *tp, __u8 protocol)
{
	struct target_counters *counters = target_counters(conn->target);

	if (counters)
		counters->session_ports[tcp_port(tp) % PORT_SLOTS] =
			(struct session_port){ tcp_port(tp), protocol };
}

static int customary_protocol(__u16 port)
{
	switch (port) {
	case 1883:
	case 8883:
		return PROTOCOL_MQTT;
	case 3306:
		return PROTOCOL_MYSQL;
	case 4222:
		return PROTOCOL_NATS;
	case 5432:
		return PROTOCOL_POSTGRES;
	case 5671:
	case 5672:
		return PROTOCOL_AMQP;
	case 6379:
	case 6380:
		return PROTOCOL_REDIS;
	case 11300:
		return PROTOCOL_BEANSTALK;
	default:
		return PROTOCOL_UNKNOWN;
	}
}

/* Returns an enum protocol: what was seen on it, else what the profile says, else its custom.
 */
__noinline int port_protocol(__u64 target, __u32 port)
{
	const struct target_counters *counters = target_counters(target);
	const struct target_config *config = target_config(target);

	if (!counters || !config)
		return PROTOCOL_UNKNOWN;
	if (counters->http_ports[port % PORT_SLOTS] == port)
		return PROTOCOL_HTTP1;
	if (counters->session_ports[port % PORT_SLOTS].port == port)
		return counters->session_ports[port % PORT_SLOTS].protocol;
	return config->served_protocol ?: customary_protocol(port);
}
