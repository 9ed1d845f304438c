/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The words for what a sample has found, which reports and --verbose have in common. */
#pragma once

#include "base/text.h"
#include "policy/process_list.h"
#include "policy/snapshot.h"

const char *blocker_kind(const struct found_work *work);

/* The parts of an inbound connection's blocker. Each is empty if it is not known. */
struct connection_words {
	struct string peer;
	const char *protocol;
	const char *layer; /* " in TLS", if that is where the protocol was read */
	struct string method;
	struct string path;
};

/* Returns 10.0.0.7:80 or [fd00::7]:80, or the address alone if the port is 0. */
struct string endpoint_string(const struct endpoint *at);

struct connection_words blocker_connection(const struct found_work *work);
/* Returns NULL if the blocker is not a syscall, or is one whose name we do not know. */
const char *blocker_syscall(const struct found_work *work);

/* Returns "10.0.0.7:51234 -> :8080" or "postgres[412] in fsync(pg_control)", not yet escaped. */
struct string blocker_who(const struct found_work *work);

/* Returns a list such as "2 requests, 1 syscall", which may be empty. */
struct string inflight_string(const struct snapshot *seen);

/* Returns a list such as "30 quiet connections, 1 UDP socket", which may be empty. */
struct string unverified_string(const struct snapshot *seen);
struct string blind_spots_string(const struct counts *counts);

/* Returns a list such as "nginx[12], nginx[13] and 4 more". */
struct string process_list_string(const struct process_list *processes);
