// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A libFuzzer target for the parsers. The input is a run of segments, each a byte of flags, a
 * byte of length and the payload.
 */
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "../unit/shortcut_unit.h"
#include "options/rules.h"

enum { FROM_CLIENT = 1, IS_MISSED = 2, GOES_UNREAD = 4, COMES_WHOLE = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

static bool is_followed(const struct conversation *c)
{
	struct summary summary = conversation_summary(c);

	return protocol_has_parser(summary.protocol) && !summary.is_unframed;
}

/* ASan sees to it that an edit stays inside the segment. */
static void edit_check(const struct conversation *c, const char *segment, size_t bytes)
{
	char *edited = memcpy(malloc(bytes), segment, bytes);

	conversation_edit(c, edited, bytes);
	for (size_t i = 0; i < bytes; i++)
		assert((segment[i] == '\n') == (edited[i] == '\n'));
	free(edited);
}

/* True while the two have had no reason to differ: a join goes by the look of a whole segment. */
static bool bytewise_check(struct conversation *bytewise, const struct conversation *whole,
			   uint8_t flags, const char *segment, size_t bytes)
{
	size_t step = flags & COMES_WHOLE ? bytes : 1;

	bytewise->reads_nothing = whole->reads_nothing;
	for (size_t i = 0; i < bytes; i += step) {
		conversation_pass(bytewise, flags & FROM_CLIENT, segment + i, step);
		if (!is_followed(bytewise))
			return false;
	}
	if (whole->parser.joined_bytes != bytewise->parser.joined_bytes)
		return false;
	assert(conversations_agree(whole, bytewise));
	return true;
}

/* The shortcut is for a target that is not being drained, so nothing is announced here. */
static void shortcut_check(struct conversation pair[2], uint8_t flags, const char *segment,
			   size_t bytes)
{
	unsigned int taken = 0;

	pair[0].reads_nothing = pair[1].reads_nothing = flags & GOES_UNREAD;
	if (flags & IS_MISSED) {
		conversation_miss(&pair[0], flags & FROM_CLIENT, bytes);
		conversation_miss(&pair[1], flags & FROM_CLIENT, bytes);
	} else {
		assert(shortcut_agrees(pair, flags & FROM_CLIENT, segment, bytes, &taken));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	static struct conversation whole, bytewise, watched[2];
	struct options options = { .listed = { { OPTION_IGNORE_PATH, "/a,/b*" } },
				   .listed_count = size % 2 };
	bool is_comparable = true;
	struct pending pending;

	whole = (struct conversation){ .announces = true };
	rules_build(&whole.rules, &options);
	bytewise = watched[0] = whole;
	watched[0].announces = false;
	watched[1] = watched[0];

	for (size_t at = 0; at + 2 < size && at + 3 + input[at + 1] <= size;) {
		size_t bytes = input[at + 1] + 1;
		bool from_client = input[at] & FROM_CLIENT;
		char *segment = memcpy(malloc(bytes), input + at + 2, bytes);

		whole.reads_nothing = input[at] & GOES_UNREAD;
		if (input[at] & IS_MISSED) {
			conversation_miss(&whole, from_client, bytes);
			is_comparable = false;
		} else {
			conversation_pass(&whole, from_client, segment, bytes);
			if (!from_client)
				edit_check(&whole, segment, bytes);
		}
		is_comparable = is_comparable &&
				bytewise_check(&bytewise, &whole, input[at], segment, bytes);
		shortcut_check(watched, input[at], segment, bytes);
		conversation_pending(&whole, &pending);
		assert(pending.requests <= size);
		free(segment);
		at += 2 + bytes;
	}
	return 0;
}
