/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is kept of an HTTP/1 connection. */
#pragma once

#include "lib/matcher.h"
#include "proto/http1/message.h"

#define HTTP1_PIPELINE_MAX 64
/* The skip_bytes of a body that ends only when the connection closes. */
#define UNTIL_CLOSE (1ULL << 62)

/* The properties of a request that its response's framing and activity depend on. */
enum request_trait {
	TRAIT_HEAD = 1 << 0,
	TRAIT_CONNECT = 1 << 1,
	TRAIT_SAFE = 1 << 2, /* GET or HEAD */
	TRAIT_IGNORED = 1 << 3,
	TRAIT_UNSEEN = 1 << 4, /* the parser missed the request, so it may have been a HEAD */
	TRAIT_PREFACE = 1 << 5, /* PRI, with which HTTP/2 begins */
	TRAIT_1_0 = 1 << 6,
	TRAIT_QUERY = 1 << 7, /* the path is followed by a query, a fragment or a parameter */
};

struct http1 {
	/* The client's direction writes these. */
	struct message request;
	struct matcher_state matching;
	__u32 asked; /* complete request heads */
	__u32 asked_work; /* complete request heads that are not ignored */
	__u32 head_end_seq; /* where the latest request's head ends */
	__u8 request_traits;
	bool pipelines;
	bool in_step; /* the client has waited for a response that we read to its end */
	__u8 traits[HTTP1_PIPELINE_MAX];

	/* The server's direction writes these. */
	struct message response;
	__u32 answered; /* complete response heads, not counting 1xx */
	__u32 answered_work;
	__u32 status_seq; /* where the latest status line begins */
	__u32 body_seq;
	__u16 status;
	__u8 response_traits;
	bool is_1_0;

	/* The client's direction writes these too, but only for a request that it ignores. */
	struct matches path_matches;
	struct matches agent_matches;
};

static __always_inline void request_ignore(struct http1 *http, struct matches *matches,
					   const struct matcher *matcher)
{
	matches_add(matches, matcher, http->asked);
	http->request_traits |= TRAIT_IGNORED;
}
