/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Puts the shortcut in front of a conversation's tracker, for the unit tests and the fuzzer. */
#pragma once

#include "conversation.h"
#include "proto/http1/shortcut.h"

/* Like conversation_pass(). Adds 1 to `taken` if the shortcut has read all of the segment. */
static inline enum activity shortcut_pass(struct conversation *c, bool from_client,
					  const void *segment, size_t bytes, unsigned int *taken)
{
	/* As in the kernel, it keeps the bytes of earlier chunks. */
	static struct excerpt excerpt;
	const struct chunk chunk = conversation_chunk(c, from_client, bytes);
	const struct shortcut_rules rules = shortcut_rules_from(&c->rules);
	__u8 *packet = calloc(1, HEADER_BYTES + bytes);
	enum activity activity = ACTIVITY_UNKNOWN;

	memcpy(packet + HEADER_BYTES, segment, bytes);
	if (!c->proxy.bytes && !c->proxy.is_open)
		activity = shortcut_feed(&(struct source){ packet, NULL }, &c->parser, &chunk,
					 &rules, &excerpt);
	free(packet);
	if (activity == ACTIVITY_UNKNOWN)
		return conversation_pass(c, from_client, segment, bytes);
	++*taken;
	if (!from_client || !c->early_bytes)
		conversation_miss(c, from_client, bytes);
	return activity;
}

/* Passes the segment to the tracker alone and through the shortcut. False if the two differ. */
static inline bool shortcut_agrees(struct conversation pair[2], bool from_client,
				   const void *segment, size_t bytes, unsigned int *taken)
{
	return conversation_pass(&pair[0], from_client, segment, bytes) ==
		       shortcut_pass(&pair[1], from_client, segment, bytes, taken) &&
	       conversations_agree(&pair[0], &pair[1]);
}
