/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Matches a path or a User-Agent against --ignore-path or --ignore-agent as its bytes go by. */
#pragma once

#include "abi/rules.h"
#include "source/platform.h"

struct matcher_state {
	__u64 expected[MATCHER_WORDS]; /* the pattern characters that would continue a match */
	bool has_begun;
};

/* Which of a connection's last 64 requests a matcher has matched. */
struct matches {
	__u64 digest; /* of that matcher */
	__u64 recent; /* bit N is for request number `latest` - N */
	__u32 latest;
};

STANDALONE int matches_add(struct matches *matches, const struct matcher *matcher, __u32 request)
{
	__u32 since;

	if (!matches || !matcher)
		return 0;
	since = request - matches->latest;
	if (matches->digest != matcher->digest || since >= 64)
		matches->recent = 1;
	else
		matches->recent = matches->recent << since | 1;
	matches->digest = matcher->digest;
	matches->latest = request;
	return 0;
}

static __always_inline bool matches_include(const struct matches *matches,
					    const struct matcher *matcher, __u32 request)
{
	__u32 age = matches->latest - request;

	return matches->digest == matcher->digest && age < 64 && matches->recent >> age & 1;
}

/* True if a pattern ends with this byte. */
STANDALONE int matcher_step(const struct matcher *matcher, struct matcher_state *state, __u8 byte,
			    bool is_safe_method)
{
	__u64 row = (__u8)(byte - MATCHER_FIRST_CHAR), carry = 0, ended = 0;
	__u64 is_printable = -(__u64)(row < MATCHER_CHARS), takes_all = -(__u64)is_safe_method;
	__u64 is_first;

	if (!matcher || !state)
		return false;
	is_first = (__u64)state->has_begun - 1;
	state->has_begun = true;
	barrier_var(row);
	if (row >= MATCHER_CHARS)
		row = 0;

	for (__u64 i = 0; i < MATCHER_WORDS && i * 64 < matcher->bits_used; i++) {
		__u64 expected = (state->expected[i] & ~is_first) |
				 (matcher->starts[i] & is_first) | matcher->floats[i];
		__u64 met = expected & matcher->accepts[row][i] & is_printable;

		ended |= met & matcher->ends[i] & (matcher->ends_any_method[i] | takes_all);
		met &= ~matcher->ends[i];
		state->expected[i] = met << 1 | carry;
		carry = met >> 63;
	}
	return ended != 0;
}
