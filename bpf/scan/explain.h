/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For --verbose, tells the agent why each connection counts or does not. Findings will not do, as
 * idle connections have none, and there may be tens of thousands of those.
 */
#pragma once

#include "abi/reason.h"
#include "conn/describe.h"
#include "scan/connection.h"
#include "scan/review.h"

/* Whether any target of the sample under way is explained. */
bool explains;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TARGETS_MAX);
	__type(key, __u64);
	__type(value, struct explained_target);
} explained_targets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, EXPLAINED_CONNS_MAX);
	__type(key, struct explained_key);
	__type(value, struct explained_conn);
} explained_conns SEC(".maps");

/* The stack has no room for these. */
static struct explained_key key_scratch;
static struct explained_conn explained_scratch;

static __always_inline __u64 idle_reason(const struct parser *parser, const struct rules *rules)
{
	enum ignored_by by =
		parser && rules ? request_ignored_by(parser, rules) : IGNORED_BY_NOTHING;

	if (by == IGNORED_BY_NOTHING)
		return REASON_IDLE;
	return by == IGNORED_BY_PATH ? REASON_IGNORED_PATH : REASON_IGNORED_AGENT;
}

/* The verdict names the rule. This adds what the rule went by, which only --verbose needs. */
static __always_inline __u64 reason_refine(const struct conn_verdict *verdict,
					   const struct conn *conn, const struct parser *parser)
{
	switch (verdict->reason) {
	case REASON_IDLE:
		return verdict->is_opaque ? REASON_NEVER_SPOKE :
					    idle_reason(parser, target_rules(conn->target));
	case REASON_IGNORED_ADDRESS:
		if (conn->ignored)
			return REASON_IGNORED_SOCKET;
		return target_ignores(conn->target, scratch.work.local.port, &scratch.work.peer) ?
			       REASON_IGNORED_ADDRESS :
			       REASON_WAKE_UP_PIPE;
	case REASON_QUIET_UNREAD:
		if (!verdict->is_opaque)
			return REASON_QUIET_JOINED;
		return conn->guessed ? REASON_QUIET_SINCE_ATTACH : REASON_QUIET_UNREAD;
	case REASON_REQUEST:
		if (!verdict->is_opaque)
			return REASON_REQUEST;
		if (verdict->may_have_acknowledged)
			return REASON_MAY_BE_ACKNOWLEDGEMENT;
		return parser ? REASON_CLIENT_SPOKE_LAST : REASON_CLIENT_SPOKE_BEFORE_ATTACH;
	case REASON_RESPONSE:
		return verdict->is_opaque ? REASON_REPLY_MAY_GO_ON : REASON_RESPONSE;
	case REASON_TRANSACTION:
		return conn->recall == RECALL_TRANSACTION ? REASON_RECALLED_TRANSACTION :
							    REASON_TRANSACTION;
	default:
		return verdict->reason;
	}
}

/* Call this last, when nothing can make the iterator visit the socket again. */
__noinline int conn_explain(const struct conn_verdict *verdict, const struct conn *conn,
			    const struct parser *parser, const struct summary *summary)
{
	struct explained_target *target = bpf_map_lookup_elem(&explained_targets, &scratch.target);
	struct explained_conn *explained = &explained_scratch;
	__u64 reason;

	if (!target || !verdict || !conn || !summary)
		return 0;
	reason = reason_refine(verdict, conn, parser);
	barrier_var(reason);
	if (reason >= CONN_REASONS)
		return 0;
	target->counts[reason]++;

	key_scratch.target = scratch.target;
	key_scratch.peer = scratch.work.peer;
	key_scratch.local = scratch.work.local;
	if (!bpf_map_lookup_elem(&explained_conns, &key_scratch)) {
		if (!target->room[reason])
			return 0;
		target->room[reason]--;
	}
	explained->sample = sample;
	explained->reason = reason;
	/* An earlier finding about this socket may have overwritten all but its addresses. */
	__builtin_memset(&explained->work, 0, sizeof(explained->work));
	explained->work.count = verdict->count;
	work_describe(&explained->work, parser, summary);
	bpf_map_update_elem(&explained_conns, &key_scratch, explained, BPF_ANY);
	return 0;
}
