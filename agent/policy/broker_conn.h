/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the rules for push and pull consumers both need to know about a connection to a broker. */
#pragma once

#include "policy/evaluation.h"

/* Most workers that poll give their fetch a shorter timeout than this. */
#define POLL_NS (3 * SECOND_NS)

#define WAITING_FETCH_TEXT "is waiting for a message from"

/* Returns BROKER_NONE unless --consumer names the peer, and the process is not ignored. */
enum broker_mode consumer_mode(const struct evaluation *evaluation,
			       const struct found_outbound *out);

/* Returns the consumer gate's state for the connection, all zero if it has carried no data. */
struct consumer_conn consumer_state(const struct evaluation *evaluation,
				    const struct found_outbound *out);

/* Adds the connection to the snapshot, described as "PROCESS DETAIL BROKER". */
void consumer_note(struct evaluation *evaluation, const struct found_outbound *out,
		   const char *detail, bool holds);

/* Whether --presume-busy has time left, counted from `since_ns` or the drain's start if later. */
bool consumer_presumed(const struct evaluation *evaluation, uint64_t since_ns);
