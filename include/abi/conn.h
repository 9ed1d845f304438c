/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "abi/multiplex.h"
#include "abi/prefix.h"
#include "abi/pulse.h"

/* The state of each TCP socket that a target serves on. A connection inherits its listener's. */
struct conn {
	__u64 target; /* 0 if the socket turned out to belong to no target */
	__u64 answered_bytes; /* tcp_sock.bytes_received when the service last sent data */
	__u64 spoke_ns; /* when the service last sent data */
	__u64 worked_ns; /* when the connection last carried data that may have been work */
	__u64 stepped_ns; /* when it last carried unparsed data too long to be a heartbeat */
	__u64 streamed_ns; /* when it last carried a stream's data */
	__u64 busy_since_ns;
	__u64 missed_sample; /* the sample that found it open but held by no target; 0 if none */
	__u64 goaway_bytes; /* a due GOAWAY fits while exactly this much is written; 0 if none */
	__u64 work_bytes; /* bytes written up to the end of the last work; pings are not work */
	struct pulse pulse;
	struct multiplex multiplex;
	__u32 dropped_ack; /* the ACK number of the last segment that the seal dropped */
	__u32 segs_seen; /* tcp_sock.data_segs_out, as far as answered_bytes accounts for it */
	struct prefix prefix;
	bool guessed; /* answered_bytes was guessed from TCP's timestamps */
	bool resumed; /* the service sent again after a pause, with no new request */
	bool replied;
	bool ignored; /* the socket is held by a process that --ignore-comm names */
	bool awaits_service; /* the last sample found the client waiting; no reply has followed */
	bool may_have_acknowledged; /* the last sample took the client's last bytes for an ack */
	bool is_held_back; /* the seal has dropped the client's next bytes */
	bool held_back_request; /* the dropped bytes were more than an ack, a ping or a goodbye */
	bool has_closed; /* the service has sent its FIN or RST */
	bool has_lost; /* a drain has counted a loss at or after that */
	bool lingers; /* the last sample found the client still there after being told to close */
	__u8 unattended_samples; /* consecutive samples at which nothing waited for input on it */
	bool request_was_seen; /* the parser saw the request begin, so no unseen body can follow */
	bool is_let_go; /* the last sample found a session that the agent may close */
	bool in_transaction; /* as of the last sample */

	/* These come from scan/silent.h, and are cleared when the client next sends. */
	__u8 recall; /* RECALL_IDLE or RECALL_TRANSACTION if that is proven */
	__u8 recalled_protocol;
	bool shares_transaction; /* it, or another that its thread serves, is in a transaction */
	__u8 unused[2];
	__u32 recalled_segs_in; /* tcp_sock.data_segs_in, as of `recall` */
};

_Static_assert(sizeof(struct conn) == 184, "ABI");
