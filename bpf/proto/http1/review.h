/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The parser ignores a request, or does not, by the rules in force as its head goes by. A stop may
 * bring other rules. So each sample judges the open requests again: a match stands only while its
 * patterns do, and the latest request is also matched by the line that is kept of it.
 *
 * The scan holds the socket's lock, which keeps out only the server's direction. So all counting is
 * done in that half of the state.
 */
#pragma once

#include "proto/http1/state.h"

enum review {
	REVIEW_UNCHANGED,
	REVIEW_STREAM_IS_WORK, /* a stream that was ignored no longer is */
	REVIEW_RESPONSE_IS_WORK, /* the same for the latest response */
	REVIEW_RESPONSE_IS_IGNORED, /* the latest response was work, and no longer is */
	REVIEW_CONNECTION_IS_IGNORED, /* it was upgraded by a request that is ignored */
};

struct line_match {
	const struct request_line *line;
	const struct matcher *paths;
	struct matcher_state state;
	bool is_in_path;
	bool has_matched;
};

static long line_match_step(__u64 index, void *context)
{
	struct line_match *match = context;
	const struct request_line *line = match->line;
	__u8 byte = line->text[bytes_within(index, sizeof(line->text) - 1)];

	if (!match->is_in_path) {
		match->is_in_path = byte == ' ';
		return !byte;
	}
	/* A path that may go on past what is kept can match only a prefix. */
	if (!byte && !request_line_is_whole(line))
		return true;
	match->has_matched = matcher_step(match->paths, &match->state, byte ?: ' ', true);
	return !byte || match->has_matched;
}

STANDALONE int line_is_ignored(const struct request_line *line, const struct rules *rules)
{
	struct line_match match = { .line = line };

	if (!line || !rules || !rules->paths.bits_used)
		return false;
	match.paths = &rules->paths;
	/*
	 * Linux 6.1 verifies a callback for its first call only, and removes the code that this
	 * cannot reach. So it must not know that a line begins with its method.
	 */
	match.is_in_path = line->text[0] == '/';
	repeat(sizeof(line->text), line_match_step, &match);
	return match.has_matched;
}

STANDALONE int request_is_matched(const struct http1 *http, const struct rules *rules,
				  __u32 request)
{
	return http && rules &&
	       (matches_include(&http->path_matches, &rules->paths, request) ||
		matches_include(&http->agent_matches, &rules->agents, request));
}

/* The number of the request that the parser's line is of. */
static __always_inline __u32 request_latest(const struct http1 *http)
{
	return READ_ONCE(http->asked) - !message_in_head(&http->request);
}

enum ignored_by { IGNORED_BY_NOTHING, IGNORED_BY_PATH, IGNORED_BY_AGENT };

/* Says which rule ignores a connection's latest request. A review can only have matched a path. */
static __always_inline enum ignored_by request_ignored_by(const struct parser *parser,
							  const struct rules *rules)
{
	const struct http1 *http = (const struct http1 *)parser->state;
	__u32 latest = request_latest(http);

	if (parser->protocol != PROTOCOL_HTTP1)
		return IGNORED_BY_NOTHING;
	if (matches_include(&http->agent_matches, &rules->agents, latest))
		return IGNORED_BY_AGENT;
	if (matches_include(&http->path_matches, &rules->paths, latest) ||
	    (http->asked != http->answered &&
	     http->traits[latest % HTTP1_PIPELINE_MAX] & TRAIT_IGNORED) ||
	    (message_is_under_way(&http->response, &parser->server) && !parser->server.is_work))
		return IGNORED_BY_PATH;
	return IGNORED_BY_NOTHING;
}

struct request_review {
	struct http1 *http;
	const struct rules *rules;
	__u32 latest;
	bool latest_is_ignored;
};

static __always_inline bool review_ignores(const struct request_review *review, __u32 request)
{
	return request == review->latest ? review->latest_is_ignored :
					   request_is_matched(review->http, review->rules, request);
}

static long unanswered_review(__u64 index, void *context)
{
	const struct request_review *review = context;
	struct http1 *http = review->http;
	__u32 request = http->answered + index;
	bool is_ignored = review_ignores(review, request);
	__u8 *traits = &http->traits[request % HTTP1_PIPELINE_MAX];

	if (is_ignored != !!(*traits & TRAIT_IGNORED)) {
		*traits ^= TRAIT_IGNORED;
		http->answered_work += is_ignored ? 1 : -1;
	}
	return 0;
}

static __always_inline enum review response_review(struct parser *parser,
						   const struct request_review *review)
{
	struct http1 *http = review->http;
	bool is_work = !review_ignores(review, http->answered - !message_in_head(&http->response));

	if (is_work == parser->server.is_work)
		return REVIEW_UNCHANGED;
	parser->server.is_work = is_work;
	if (!is_work)
		return REVIEW_RESPONSE_IS_IGNORED;
	if (http->response.is_event_stream &&
	    message_is_under_way(&http->response, &parser->server))
		return REVIEW_STREAM_IS_WORK;
	return REVIEW_RESPONSE_IS_WORK;
}

static __always_inline enum review exchanges_review(struct parser *parser,
						    const struct rules *rules, bool is_delivering)
{
	struct http1 *http = (struct http1 *)parser->state;
	bool is_asking = message_is_under_way(&http->request, &parser->client);
	bool is_replying = message_is_under_way(&http->response, &parser->server) ||
			   (is_delivering && http->answered);
	struct request_review review = { .http = http,
					 .rules = rules,
					 .latest = request_latest(http) };
	__u32 unanswered = http->asked - http->answered;

	if (!is_asking && !is_replying && !unanswered)
		return REVIEW_UNCHANGED;
	review.latest_is_ignored = request_is_matched(http, rules, review.latest) ||
				   line_is_ignored(&parser->line, rules);
	/* The line may be of a request that has only just come. The next sample tries again. */
	if (READ_ONCE(parser->running) || review.latest != request_latest(http))
		return REVIEW_UNCHANGED;

	repeat(bytes_within(unanswered, HTTP1_PIPELINE_MAX), unanswered_review, &review);
	if (!message_in_head(&http->request) && is_asking)
		parser->client.is_work = !review.latest_is_ignored;
	else if (is_asking && !review.latest_is_ignored && http->request_traits & TRAIT_IGNORED)
		http->request_traits &= ~TRAIT_IGNORED;
	return is_replying ? response_review(parser, &review) : REVIEW_UNCHANGED;
}

/* The parser makes a tunnel of an ignored upgrade. It has no state, so that of HTTP/1 remains. */
static __always_inline enum review upgrade_review(struct parser *parser, const struct rules *rules)
{
	const struct http1 *http = (struct http1 *)parser->state;
	bool is_tunnel = parser->protocol == PROTOCOL_STREAM;

	if (line_is_ignored(&parser->line, rules) ||
	    (is_tunnel && !parser->signs && request_is_matched(http, rules, http->answered)))
		return REVIEW_CONNECTION_IS_IGNORED;
	if (!is_tunnel || parser->server.is_work)
		return REVIEW_UNCHANGED;
	parser->server.is_work = true;
	return REVIEW_STREAM_IS_WORK;
}

/* Returns an enum review. `is_delivering`: the client has yet to acknowledge some bytes. */
STANDALONE int requests_review(struct parser *parser, const struct rules *rules, bool is_delivering)
{
	if (!parser || !rules)
		return REVIEW_UNCHANGED;
	if (parser->protocol == PROTOCOL_STREAM || parser->protocol == PROTOCOL_WEBSOCKET)
		return upgrade_review(parser, rules);
	if (parser->protocol == PROTOCOL_HTTP1)
		return exchanges_review(parser, rules, is_delivering);
	return REVIEW_UNCHANGED;
}
