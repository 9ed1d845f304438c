// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the gates and the scan ask of a parser. They link this file, and need not link tracker.c. */
#include "conn/dispatch.h"
#include "conn/tracker.h"

__noinline int parser_describe(const struct parser *parser, struct summary *summary)
{
	if (!summary)
		return 0;
	*summary = (struct summary){};
	if (!parser)
		return 0;
	if (parser_looks_encrypted(parser))
		summary->protocol = PROTOCOL_ENCRYPTED;
	protocol_describe(parser, summary);
	summary->can_announce &= !parser->depth || parser->inner.may_be_edited;
	return 0;
}

/* TCP's sequence numbers do not apply to an inner layer. */
static __always_inline bool parser_is_behind(const struct parser *parser, __u32 client_seq,
					     __u32 server_seq)
{
	return !parser->depth && (flow_has_missed(&parser->client, client_seq) ||
				  flow_has_missed(&parser->server, server_seq));
}

__noinline int parser_pending(const struct parser *parser, __u32 client_seq, __u32 server_seq,
			      struct pending *pending)
{
	struct summary summary = {};

	if (!pending)
		return false;
	*pending = (struct pending){};
	if (!parser)
		return false;
	if (!protocol_pending(parser, pending)) {
		pending->presumed = parser->lost_framing && parser->had_request;
		pending->unverified = parser->lost_framing;
		return false;
	}
	/* The bytes that the library has yet to send may belong to a request that is counted. */
	pending->responding |=
		parser->inner.has_unsent_work && !pending->streaming && !pending->requests;
	if (!parser_is_behind(parser, client_seq, server_seq))
		return true;
	parser_describe(parser, &summary);
	if (summary.is_unframed)
		return true;

	/* The framing is lost, and no chunk has come since to tell the parser. */
	*pending = (struct pending){ .presumed = summary.multiplexes && pending->requests,
				     .unverified = true };
	return false;
}
