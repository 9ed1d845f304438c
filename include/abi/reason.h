/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Why the scan has judged an inbound TCP connection as it has. This is only for --verbose. */
#pragma once

#include "abi/target.h"

#define EXPLAINED_CONNS_MAX 2048

enum conn_reason {
	/* These do not hold a drain. */
	REASON_IDLE,
	REASON_NEVER_SPOKE,
	REASON_CLOSING,
	REASON_RECALLED_IDLE,
	REASON_PARKED,
	REASON_IGNORED_ADDRESS,
	REASON_IGNORED_SOCKET,
	REASON_IGNORED_PATH,
	REASON_IGNORED_AGENT,
	REASON_WAKE_UP_PIPE,
	REASON_QUIET_STREAM,
	REASON_IDLE_FEED,
	REASON_QUIET_UNREAD,
	REASON_QUIET_SINCE_ATTACH,
	REASON_QUIET_JOINED,
	REASON_ACKNOWLEDGEMENT_LAPSED,
	REASON_PRESUMPTION_LAPSED,

	/* These hold it. */
	REASON_REQUEST,
	REASON_RESPONSE,
	REASON_UNDELIVERED,
	REASON_QUEUED,
	REASON_TRANSACTION,
	REASON_RECALLED_TRANSACTION,
	REASON_STREAM,
	REASON_WEBSOCKET_CLOSING,
	REASON_UNVERIFIED_WAIT,

	/* These hold it, and are guesses. */
	REASON_CLIENT_SPOKE_LAST,
	REASON_CLIENT_SPOKE_BEFORE_ATTACH,
	REASON_MAY_BE_ACKNOWLEDGEMENT,
	REASON_REPLY_MAY_GO_ON,
	REASON_UNATTENDED,
	REASON_PRESUMED,
	REASON_CLIENT_MAY_RESUME,
	REASON_HIDDEN_CALL,
	REASON_PRESUMED_TRANSACTION,
	REASON_CONVERSATION,
	CONN_REASONS
};

/*
 * A value of `explained_targets`, which the agent writes before each sample. Each reason has room
 * of its own, so that idle connections cannot crowd out the one that holds the drain.
 */
struct explained_target {
	__u32 room[CONN_REASONS]; /* how many more connections may enter `explained_conns` */
	__u32 counts[CONN_REASONS];
};

struct explained_key {
	__u64 target;
	struct endpoint peer;
	struct endpoint local;
};

/* A value of `explained_conns`. Each sample renews it, and only the agent removes it. */
struct explained_conn {
	__u64 sample;
	__u64 reason; /* enum conn_reason */
	struct found_work work;
};

_Static_assert(sizeof(struct explained_key) == 48, "no padding: it is a map key");
