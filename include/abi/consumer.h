/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the agent and the consumer gate share. */
#pragma once

#include <stdbool.h>

#include "abi/endpoint.h"
#include "abi/protocols.h"

#define BROKERS_MAX 16
#define CONSUMER_GATES_MAX 512
#define CONSUMER_CONNS_MAX 16384

enum broker_mode {
	BROKER_NONE,
	BROKER_PUSH,
	BROKER_PULL,
	BROKER_ANY, /* no broker was named, so any connection may turn out to carry a fetch */
};

enum consumer_gate_state {
	CONSUMER_GATED,
	CONSUMER_SEALED, /* from the last sample to the signal: holds back all that may fetch */
	CONSUMER_STOPPING, /* like CONSUMER_GATED, but what the seal held back stays held */
	CONSUMER_OPEN, /* the worker is shutting down by itself, and may need its broker to do so */
};

struct broker {
	struct endpoint at;
	__u16 mode; /* enum broker_mode */
	__u16 protocol; /* enum protocol */
};

/* One target's consumer gate. */
struct consumer_slot {
	__u64 target; /* 0 if the slot is free */
	__u64 expires_ns; /* when the gate opens by itself, as a stopped agent keeps its links */
	__u32 state; /* enum consumer_gate_state */
	struct broker brokers[BROKERS_MAX]; /* the list ends at the first with BROKER_NONE */
	bool finds_workers; /* it has no brokers, and recognises fetches on any connection */
	bool only_watches; /* it holds back nothing, whatever its state */
	__u32 recalled_queues; /* what the threads last popped, if they agree, or else 0 */

	/* The kernel writes these. */
	struct endpoint late_sender; /* a broker that delivered a message after the signal */
	struct endpoint unproven; /* a broker that got a command which may or may not be a fetch */
	__u32 queues; /* fetch_tag.queues of the first fetch that was believed */
	bool knows_queues;
	bool has_seen_pop;
	bool keys_alternate; /* one connection has popped different plain keys */
	bool queue_was_empty; /* the latest fetch to be answered brought no message */
	bool has_conns; /* some connection has been given state */
	bool is_incomplete; /* a connection could not be given state */
};

struct consumer_key {
	__u64 cookie; /* of the socket */
	__u64 slot;
};

enum fetch_sort {
	FETCH_NONE,
	FETCH_UNPROVEN, /* a script, a pop that does not block, or one with more commands behind it
			 */
	FETCH_FROM_QUEUE, /* a blocking pop whose form, or whose key's name, is that of a queue */
	FETCH_PLAIN, /* a blocking pop of a key whose name says nothing */
	FETCH_ONE_OFF, /* a blocking pop of a key that looks made for one exchange */
	FETCH_CAME_EMPTY, /* the broker's reply to a fetch that has timed out */
};

struct fetch_tag {
	__u32 queues; /* a hash of the keys, in any order */
	__u32 sort; /* enum fetch_sort */
};

/* The broker's number for a delivery. A broker that is pulled from has only `fetch`. */
struct delivery_tag {
	__u64 number; /* 0 if not known */
	union {
		__u64 channel;
		struct fetch_tag fetch;
	};
};

/* One connection to a broker that has carried data during the drain. */
struct consumer_conn {
	__u64 worked_ns; /* when the connection last carried anything but a heartbeat */
	__u64 withheld_ns; /* when the gate began to hold back a pushing broker */
	struct socket_name name;
	__u32 mode;
	bool holds; /* a segment is held back: from the broker (push) or to it (pull) */

	bool holds_fetch;
	bool has_spoken; /* the worker's latest command got through and was not a fetch */
	bool in_transaction;
	__u32 held_bytes; /* the length of the fetch that is held back */

	/* These six are about the latest fetch, for a gate that finds workers. */
	__u32 queues;
	bool has_fetched;
	bool is_queue; /* it asks for the next job, and is not a job's own pop */
	bool is_waiting; /* it has gone out, and has had no reply */
	bool has_message;
	bool is_one_off;

	/* The first empty reply since the seal, and the bytes received before it, mod 2^32. */
	bool came_empty;
	__u32 came_empty_at;

	bool asks; /* the worker's latest command may need a reply, so the gate is open */
	bool has_acknowledged;
	__u32 dropped_ack;
	struct delivery_tag acknowledged; /* the highest tag that the worker has acknowledged */
	struct delivery_tag withheld; /* the tag of the first delivery that was held back */
};

_Static_assert(sizeof(struct consumer_conn) == 128, "ABI");
