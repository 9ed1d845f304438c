/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a chunk changes in its struct conn, whether the packet program or the shortcut reads it. */
#pragma once

#include "conn/summary.h"
#include "maps.h"
#include "source/chunk.h"

/* Writes that are further apart than this are a stream, not one reply in pieces. */
#define PAUSE_NS 20000000

/* For new bytes of the service's. */
static __always_inline void conn_note_service_turn(struct conn *conn, const struct chunk *chunk,
						   __u32 segs_out)
{
	if (chunk->client_spoke_last) {
		conn->guessed = false;
		conn->resumed = false;
	} else if (conn->segs_seen && chunk->now_ns - conn->spoke_ns > PAUSE_NS) {
		conn->resumed = true;
	}
	conn->answered_bytes = chunk->received_bytes;
	conn->segs_seen = segs_out;
	conn->spoke_ns = chunk->now_ns;
	conn->awaits_service = false;
	conn->may_have_acknowledged = false;
	conn->lingers = false;
}

static __always_inline void conn_note_client_turn(struct conn *conn)
{
	conn->may_have_acknowledged = conn->shares_transaction = false;
	conn->recall = RECALL_NOTHING;
}

static __always_inline void conn_note_time(struct conn *conn, enum activity activity, __u64 now_ns)
{
	conn->is_let_go = false;
	if (activity == ACTIVITY_STREAM)
		conn->streamed_ns = now_ns;
	else if (activity != ACTIVITY_NONE)
		conn->worked_ns = now_ns;
}

static __always_inline void conn_note_reply(struct conn *conn)
{
	conn->busy_since_ns = 0;
	conn->replied = true;
}

static inline __noinline void target_note_http_port(__u64 target, __u16 port)
{
	struct target_counters *counters = target_counters(target);

	if (counters && counters->http_ports[port % PORT_SLOTS] != port)
		counters->http_ports[port % PORT_SLOTS] = port;
}
