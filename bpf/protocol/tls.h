/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The opening of a TLS connection, so that neither a handshake nor a ticket is taken for work. */
#pragma once

#include "side.h"

#define TLS_CHANGE_CIPHER 20
#define TLS_HANDSHAKE 22
#define TLS_DATA 23
#define TLS_1_3_OVERHEAD_BYTES 22
#define TLS_1_2_OVERHEAD_BYTES 29
#define TLS_MAJOR_VERSION 3

struct record_reader {
	__u16 length;
	__u8 type;
	__u8 previous_type;
	__u8 bytes; /* of the header so far */
};

struct tls {
	/* Written as the client speaks. */
	struct record_reader client;
	bool is_1_2; /* or older: its handshake records say that they are */
	bool client_finished; /* or so we assume, from its first encrypted record on */
	bool finished_seen;
	bool asked_late; /* well after the service had read Finished, so no ticket is still to come
			  */
	__u32 requests; /* records */
	__u32 request_seq;
	__u64 finished_ns;

	/* Written as the service speaks. */
	struct record_reader service;
	bool has_answered_hello;
	bool ticket_came_early;

	__u8 tickets;
	__u16 last_length;
	__u32 doubted_requests; /* `requests` at a ticket that may have been their reply */
	__u64 last_ns;
};

struct talk;

int tls_read(struct talk *talk, const struct passage *passage, bool from_client, __u8 byte);
