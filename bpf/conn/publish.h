/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The file iterator cannot reach the parser of an outbound connection, so it gets a summary. */
#pragma once

#include "conn/tracker.h"
#include "maps.h"

__noinline int session_publish(struct parser *parser, __u64 cookie)
{
	struct outbound_session *known, session = {};
	struct summary summary = {};
	struct pending pending = {};

	parser_describe(parser, &summary);
	if (!parser)
		return 0;
	parser->needs_no_past = summary.is_exact && (summary.takes_turns || summary.multiplexes) &&
				!summary.is_session && !parser->is_published;
	if (!summary.is_session && (!parser->is_published || summary.takes_turns))
		return 0;
	if (summary.is_session &&
	    parser_pending(parser, parser->client.next_seq, parser->server.next_seq, &pending))
		session = (struct outbound_session){
			.protocol = summary.protocol,
			.awaits_reply = pending.requests || pending.responding,
			.in_transaction = pending.in_transaction,
			.is_parked = pending.is_parked,
			.is_subscriber = summary.is_subscriber,
			.is_unsure = !summary.carries_messages &&
				     (pending.presumed || pending.unverified),
			.has_open_message = summary.carries_messages && pending.presumed,
		};
	session.is_encrypted = parser_looks_encrypted(parser);
	known = bpf_map_lookup_elem(&outbound_sessions, &cookie);
	if (known)
		*known = session;
	else
		bpf_map_update_elem(&outbound_sessions, &cookie, &session, BPF_NOEXIST);
	parser->is_published = true;
	return 0;
}

/* Names the latest request, so that a check can be known. */
__noinline int request_publish(struct parser *parser, __u64 cookie, __u64 target)
{
	const struct target_config *config = target_config(target);
	struct outbound_session session = {};
	struct outbound_request *request = &session.request;
	struct summary summary = {};
	struct pending pending = {};

	/* What an earlier drain published must not come to stand for a later request. */
	if (!parser || !config || (!config->draining && !parser->is_published))
		return 0;
	parser_describe(parser, &summary);
	if (!summary.takes_turns || !summary.has_request_line ||
	    !parser_pending(parser, parser->client.next_seq, parser->server.next_seq, &pending))
		return 0;
	__builtin_memcpy(request->line, parser->line.text, sizeof(request->line));
	request->is_whole = !summary.has_query && !request->line[sizeof(request->line) - 1];
	request->line[sizeof(request->line) - 1] = '\0';
	request->is_ignored = pending.only_ignored;

	bpf_map_update_elem(&outbound_sessions, &cookie, &session, BPF_ANY);
	parser->is_published = true;
	parser->needs_no_past = false;
	return 0;
}
