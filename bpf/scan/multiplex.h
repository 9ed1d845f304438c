/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * On a multiplexed connection, a quick reply hides a slow call: the service spoke last, and still
 * listens. So where streams cannot be counted, because they are older than the parser or inside TLS
 * that is not read, one is presumed to be open. That ends early enough for no drain to time out.
 */
#pragma once

#include "scan/history.h"
#include "scan/stream.h"

/* A call that has been silent for this long is taken to be a watch, which never ends. */
#define CALL_AGE_MAX_NS 120000000000ULL

static bool port_has_shown_http2(const struct target_counters *counters, __u32 port)
{
	return counters->http2_ports[port % PORT_SLOTS] == port;
}

/* Records of any size pass to a database or a broker. */
static __always_inline bool port_may_speak_http2(const struct conn *conn,
						 const struct target_counters *counters, __u32 port)
{
	return port_has_shown_http2(counters, port) ||
	       port_protocol(conn->target, port) == PROTOCOL_UNKNOWN;
}

static bool call_may_be_running(__u64 begun_by_ns, __u64 renewed_ns,
				const struct target_config *config)
{
	return since_ns(later_of(begun_by_ns, renewed_ns)) < CALL_AGE_MAX_NS &&
	       is_recent(renewed_ns, config) && !presumption_limit_reached(config);
}

static __always_inline bool is_surely_multiplexed(const struct conn *conn,
						  const struct parser *parser,
						  const struct target_config *config)
{
	/* In clear text, a connection that was seen to begin in another way is something else. */
	bool may_be_grpc = conn->multiplex.past & PAST_CALLS && !(parser && parser->is_foreign);

	return conn->multiplex.has_sent_control || (config->serves_grpc && may_be_grpc) ||
	       (parser && parser->protocol == PROTOCOL_HTTP2);
}

/* For a connection whose parser, if it has one, cannot tell what is pending. */
static __always_inline bool opaque_may_hide_call(const struct conn *conn,
						 const struct parser *parser,
						 const struct target_config *config,
						 enum treatment treatment)
{
	const struct target_counters *counters = target_counters(conn->target);
	const struct multiplex *multiplex = &conn->multiplex;
	__u32 port = tcp.port;

	if (!counters || (treatment != TREAT_HTTP2 && !port_may_speak_http2(conn, counters, port)))
		return false;
	if (treatment == TREAT_HTTP2 || is_surely_multiplexed(conn, parser, config))
		return call_may_be_running(multiplex->met_ns, multiplex->asked_ns, config);

	/* Weaker evidence covers only a call that takes less than --presume-busy in all. */
	if (!config->draining || (parser && parser->heard_first_byte) ||
	    since_ns(multiplex->met_ns) >= config->presume_ns)
		return false;
	return port_has_shown_http2(counters, port) ||
	       history_suggests_http2(multiplex->past, counters->bursts, config->conversation_ns);
}

/* For a connection that shows no work, and no proof that it has none. `parser` may be NULL. */
__noinline int multiplex_may_hide_call(const struct pending *pending, const struct conn *conn,
				       const struct parser *parser, __u32 treatment)
{
	const struct target_config *config = conn ? target_config(conn->target) : NULL;

	if (!pending || !config ||
	    (config->draining && bpf_ktime_get_ns() >= config->silence_until_ns))
		return false;
	if (pending->is_by_turns)
		return opaque_may_hide_call(conn, parser, config, treatment);
	return pending->may_have_older && parser &&
	       call_may_be_running(
		       later_of(conn->multiplex.met_ns, parser->depth ? config->tls_since_ns : 0),
		       0, config);
}

/* Call this for each socket, after stream_look_at(). */
__noinline int multiplex_look_at(struct conn *conn, const struct summary *summary)
{
	struct target_counters *counters = conn ? target_counters(conn->target) : NULL;
	__u32 port = tcp.port;

	if (!counters || !summary)
		return 0;
	if (!conn->multiplex.met_ns) {
		conn->multiplex.met_ns =
			bpf_ktime_get_ns() -
			jiffies_ago_ns((__s32)(tcp.heard - tcp.spoke) > 0 ? tcp.heard : tcp.spoke);
		conn->multiplex.past = past_guess(&(struct tcp_counts){
			tcp.received_bytes, tcp.segs_in, tcp.segs_out, tcp.bare_acks_out });
	}
	/* A connection speaks for the silent ones on its port. */
	if (summary->is_exact ?
		    summary->multiplexes :
		    conn->multiplex.has_sent_control && port_may_speak_http2(conn, counters, port))
		counters->http2_ports[port % PORT_SLOTS] = port;
	return 0;
}
