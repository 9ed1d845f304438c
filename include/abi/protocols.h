/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Every protocol that the tracker knows. This one list generates all dispatch, on both sides. */
#pragma once

enum protocol_role {
	ROLE_PREFIX, /* a header ahead of another protocol; it has no parser program */
	ROLE_CORE, /* its parser is loaded before the packet program is attached */
	ROLE_EXTRA, /* its parser is loaded after that, so that no drain waits for it */
};

/*
 * X(ID, file in bpf/proto, name in reports, role, lowest first byte, highest first byte)
 *
 * A protocol's detect() sees only the chunks whose first byte is in its range, and the first in
 * the list that knows a chunk has it. One that is never detected has the empty range from 1 to 0.
 */
/* clang-format off */
#define FOR_EACH_PROTOCOL(X) \
	X(PROXY, proxy, "PROXY", ROLE_PREFIX, 1, 0) \
	X(POSTGRES, postgres, "PostgreSQL", ROLE_EXTRA, 0, 255) \
	X(MYSQL, mysql, "MySQL", ROLE_EXTRA, 0, 255) \
	X(FTP, ftp, "FTP", ROLE_EXTRA, '1', 'U') \
	X(SMTP, smtp, "SMTP", ROLE_EXTRA, '3', 'r') \
	X(AMQP, amqp, "AMQP", ROLE_EXTRA, 1, 'A') \
	X(NATS, nats, "NATS", ROLE_EXTRA, 'C', 'P') \
	X(HTTP1, http1, "HTTP/1", ROLE_CORE, '1', 'f') \
	X(HTTP2, http2, "HTTP/2", ROLE_CORE, 0, 0) \
	X(TLS, tls, "TLS", ROLE_CORE, 22, 23) \
	X(FASTCGI, fastcgi, "FastCGI", ROLE_EXTRA, 1, 1) \
	X(MQTT, mqtt, "MQTT", ROLE_EXTRA, 0x10, 0xc0) \
	X(REDIS, redis, "Redis", ROLE_EXTRA, '$', '>') \
	X(MEMCACHED, memcached, "memcached", ROLE_EXTRA, 'V', 0x80) \
	X(BEANSTALK, beanstalk, "beanstalk", ROLE_EXTRA, 'I', 'w') \
	X(WEBSOCKET, websocket, "WebSocket", ROLE_CORE, 0x81, 0xc2) \
	X(STREAM, stream, "stream", ROLE_CORE, 1, 255)

#define PROTOCOL_ID(id, ...) PROTOCOL_##id,

enum protocol {
	PROTOCOL_UNKNOWN, /* or the framing is lost */
	PROTOCOL_ENCRYPTED, /* nothing more can be read from this layer */
	PROTOCOL_UDP, /* only in reports */
	FOR_EACH_PROTOCOL(PROTOCOL_ID)
	PROTOCOLS
};
/* clang-format on */

/* Clients of these think for seconds inside a transaction, so silence proves nothing. */
static inline _Bool protocol_has_long_transactions(unsigned int protocol)
{
	return protocol == PROTOCOL_POSTGRES || protocol == PROTOCOL_MYSQL;
}

static inline _Bool protocol_has_parser(unsigned int protocol)
{
	return protocol > PROTOCOL_UDP;
}
