/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a parser tells the rest of the programs, in terms that are the same for every protocol. */
#pragma once

#include "source/platform.h"

/* What the server owes the client. */
struct pending {
	__u32 requests; /* requests with no reply begun; if multiplexed, open streams */
	bool arriving; /* one of `requests` is a partial head, or a body that outlasts its reply */
	bool responding; /* a reply is begun and not finished */
	bool ends_at_close; /* only the close will mark the end of the reply */
	bool streaming; /* the reply is a stream, which may never end */
	bool is_answer; /* with `streaming`: there is evidence that the client waits for its end */
	bool is_duplex; /* with `streaming`: the client may send data too */
	bool is_joined; /* with `streaming`: it began before the parser did */
	bool is_even; /* with `streaming`: each message has had one answer, and none came unasked */
	bool may_be_feed; /* all that is owed is replies made of events, which may never end */
	bool presumed; /* there is a sign of work, and no proof */
	bool unverified; /* there may be work that shows no sign */
	bool may_have_older; /* streams from before the parser began may still be open */
	bool is_by_turns; /* no parser can tell, so the scan has gone by who sent last */
	bool may_go_on; /* the rest of a request's body may still come, after an early reply */
	bool may_resume; /* the client may be between two steps that nothing on the wire links */
	bool in_transaction; /* the client is part way through something that a close would undo */
	bool is_parked; /* the client waits for an event, as in a blocking pop, and is owed nothing
			 */
	bool only_ignored; /* the client has asked for something, and none of that is work */
};

/* What sort of connection it is. A protocol sets the fields that apply to it. */
struct summary {
	__u8 protocol; /* the enum protocol to show */
	bool has_request_line; /* the parser's `line` names the latest request */
	bool has_query; /* that request's target goes on past what `line` keeps */
	bool is_guess; /* the next chunk may show that the parser is wrong: see is_refuted() */
	bool is_established; /* the protocol was certain, so lost framing leaves a doubt */
	bool is_exact; /* each request and each reply is known */
	bool is_unframed; /* the bytes are not read, so a gap in them does no harm */
	bool carries_messages; /* either side sends unasked, so who sent last says nothing */
	bool multiplexes; /* requests run side by side, with control frames between them */

	/*
	 * Replies follow requests in order, and the parser sees each begin. The next four fields
	 * apply only if this is set.
	 */
	bool takes_turns;
	bool between_requests; /* the next byte to be read from the client begins a request */
	bool is_replying; /* a reply is under way, whether it is work or not */
	bool promises_length; /* server.skip_bytes is a length that the server has promised */
	bool is_stateless; /* the next request could go on any connection */

	/*
	 * A session cannot be told to leave, so a drain lets it go: it holds back the client's next
	 * request, and closes the connection once all replies are delivered. The next four fields
	 * apply only if this is set.
	 */
	bool is_session;
	/* It is proven that the client's next bytes begin new work, and continue nothing. */
	bool may_let_go;
	bool is_one_way; /* its requests get no reply: it is sent a FIN, and none is held back */
	bool is_subscriber; /* the server sends it things unasked, so it stays until the signal */
	bool needs_data_port; /* the client may have to connect to a port that is opened for it */

	bool can_announce; /* the parser can plan edits that tell the client to close */
	bool awaits_eof; /* even when told to close, this client waits for the server to close */
	bool request_was_seen; /* the latest reply answers a request that we saw begin */
	bool wants_goaway; /* a GOAWAY or a close frame fits after the server's bytes */
};

/* What a chunk means for a drain. */
enum activity {
	ACTIVITY_UNKNOWN, /* no parser can tell, so the caller goes by who sent last */
	ACTIVITY_NONE,
	ACTIVITY_WORK,
	ACTIVITY_STREAM,
	ACTIVITY_EVENTS, /* a part of a reply that may be a feed */
};

/* What a chunk means for the consumer gate, or for a session that is being let go. */
enum meaning {
	MEANS_OTHER,
	MEANS_HEARTBEAT,
	MEANS_DONE, /* an acknowledgement, a subscription or a goodbye: no reply matters */
	MEANS_REPLY,
	MEANS_FETCH,
	MEANS_EMPTY, /* a reply that is too short to carry a message */
	MEANS_BEGIN, /* the start of a transaction, whose commands follow in chunks of their own */
	MEANS_COMMIT, /* the end of a transaction, committed or not */
};
