/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A target's --ignore-*, --protocol and --consumer options. The agent writes `rules_map`. */
#pragma once

#include "abi/consumer.h"
#include "abi/evidence.h"

#define PORT_RULES_MAX 32
#define PEER_RULES_MAX 16
#define COMM_RULES_MAX 16

#define CHECKERS_MAX 20

#define MATCHER_WORDS 8
#define MATCHER_BITS (MATCHER_WORDS * 64UL)
#define MATCHER_FIRST_CHAR ' '
#define MATCHER_CHARS 95 /* printable ASCII */

enum treatment { TREAT_AUTO, TREAT_REQUEST_REPLY, TREAT_HTTP2, TREAT_STREAM, TREAT_IGNORE };

static inline bool treatment_has_requests(enum treatment treatment)
{
	return treatment != TREAT_STREAM && treatment != TREAT_IGNORE;
}

struct port_rule {
	__u16 first;
	__u16 last;
	__u32 treatment;
};

struct peer_rule {
	struct endpoint at; /* port 0 matches any port */
	__be32 mask[4];
};

struct comm_rule {
	__u64 text[2];
	__u64 mask[2];
};

/*
 * Matches many patterns at once, a byte at a time and without storing the text ("shift-and"). The
 * patterns are laid end to end, and each of their characters has one bit in each of these sets.
 */
struct matcher {
	__u64 accepts[MATCHER_CHARS][MATCHER_WORDS];
	__u64 starts[MATCHER_WORDS];
	/* the starts of patterns that may match anywhere in the text */
	__u64 floats[MATCHER_WORDS];
	__u64 ends[MATCHER_WORDS];
	__u64 ends_any_method[MATCHER_WORDS]; /* the ends not in this set match only GET and HEAD */
	__u32 bits_used;
	__u32 given_bits; /* bits used by the user's patterns, which precede the health checkers' */
	__u64 digest; /* of all the above, to tell these patterns from those of other rules */
};

struct rules {
	__u32 port_count;
	__u32 peer_count;
	struct port_rule ports[PORT_RULES_MAX]; /* the first that matches applies */
	struct peer_rule peers[PEER_RULES_MAX];
	struct comm_rule comms[COMM_RULES_MAX];
	__u64 comm_count;
	struct broker brokers[BROKERS_MAX]; /* the list ends at the first with BROKER_NONE */
	struct matcher paths; /* a pattern for a whole path ends with a space */
	struct matcher agents;
	__u64 checker_keys[CHECKERS_MAX]; /* the keys of the health checkers in `agents`, then 0s */
};

_Static_assert(sizeof(struct rules) == 14608, "ABI");

/* Folds the case of a User-Agent's first 8 bytes, which are enough to rule out most agents. */
static inline __u64 checker_key(__u64 first_bytes)
{
	return first_bytes | 0x2020202020202020;
}

static inline bool checkers_have_key(const __u64 keys[CHECKERS_MAX], __u64 first_bytes)
{
	for (__u32 i = 0; i < CHECKERS_MAX; i++)
		if (keys[i] == checker_key(first_bytes))
			return true;
	return false;
}

static inline bool peers_match(const struct peer_rule peers[PEER_RULES_MAX], __u32 count,
			       const struct endpoint *peer)
{
	for (__u32 i = 0; i < PEER_RULES_MAX && i < count; i++) {
		const struct peer_rule *rule = &peers[i];
		__u32 differs = 0;

		for (int word = 0; word < 4; word++)
			differs |= (rule->at.addr[word] ^ peer->addr[word]) & rule->mask[word];
		if (!differs && (!rule->at.port || rule->at.port == peer->port))
			return true;
	}
	return false;
}

static inline bool rules_ignore_peer(const struct rules *rules, const struct endpoint *peer)
{
	return peers_match(rules->peers, rules->peer_count, peer);
}

static inline bool rules_ignore_comm(const struct rules *rules, const char comm[COMM_BYTES])
{
	__u64 text[2];

	__builtin_memcpy(text, comm, sizeof(text));
	for (__u32 i = 0; i < COMM_RULES_MAX && i < rules->comm_count; i++)
		if (!(((text[0] ^ rules->comms[i].text[0]) & rules->comms[i].mask[0]) |
		      ((text[1] ^ rules->comms[i].text[1]) & rules->comms[i].mask[1])))
			return true;
	return false;
}
