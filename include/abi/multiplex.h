/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The evidence that a connection runs several requests at once. See bpf/scan/multiplex.h. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* What the threads of a target were found to have sent last. A target has a set of these. */
enum burst {
	BURST_HTTP2 = 1 << 0, /* in clear text */
	BURST_TLS = 1 << 1,
	BURST_SHORT_REPLY = 1 << 2, /* in TLS, and sized like HTTP/2 and unlike HTTP/1 */
};

/* What TCP's counters allow a connection to have carried. A connection has a set of these. */
enum past {
	PAST_CALLS = 1 << 0, /* as many segments as two gRPC calls take */
	PAST_ONE_WRITE_REPLIES = 1 << 1, /* no sign that heads and bodies were written apart */
	PAST_UNANSWERED = 1 << 2, /* small segments, of which some got only a bare ACK */
};

struct multiplex {
	__u64 met_ns; /* when it had last carried data, as of the first sample that found it */
	__u64 asked_ns; /* when its client last sent records that may have been a request */
	__u8 past; /* as of that sample */
	bool has_sent_control; /* its client has sent a record that is sized like a control frame */
	__u8 unused[6];
};
