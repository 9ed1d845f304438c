/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a file in bpf/proto/ provides: one table of operations, any of which may be left out.
 *
 * Each such file is compiled twice. Its queries are small, and are linked into the packet program
 * and the scan. Its parser becomes a program of its own, which the tracker reaches by a tail call:
 * so it has the whole stack and call depth to itself, and no other protocol waits for its loading.
 */
#pragma once

#include "abi/prefix.h"
#include "abi/rules.h"
#include "conn/last_sent.h"
#include "conn/parser.h"
#include "conn/peek.h"

struct protocol_ops {
	/* Queries. They may run at any time, and change nothing in the parser. */

	/* Returns a set of enum match, or 0 if the chunk is not like this protocol. */
	__u32 (*detect)(const struct peek *peek);
	/* Returns false if the parser cannot tell, so that the caller goes by who sent last. */
	bool (*pending)(const struct parser *parser, struct pending *pending);
	void (*describe)(const struct parser *parser, struct summary *summary);
	/* What a connection is doing, if these were the last bytes that the target sent on it. */
	enum recall (*recall)(const struct last_sent *sent);
	/* For ROLE_PREFIX: gets the client's first chunk, and more while prefix->is_open. */
	void (*measure)(source_t *source, const struct chunk *chunk, struct prefix *prefix);

	/* The parser. */

	__u32 state_bytes; /* how much of parser.state it uses; zeroed before begin() */
	bool uses_rules; /* if set, `rules` comes with the client's bytes; otherwise it is NULL */
	/* `predecessor` is PROTOCOL_UNKNOWN if detect() chose this protocol. */
	void (*begin)(struct parser *parser, const struct chunk *chunk, enum protocol predecessor);
	/*
	 * Takes the next byte, and returns the protocol that the connection speaks from there on.
	 * To skip bytes, it sets `skip_bytes` or `skips_line` in the flow.
	 */
	enum protocol (*parse)(struct parser *parser, const struct chunk *chunk,
			       const struct rules *rules, __u8 byte);
	/* Replaces the plain read_bytes() of a chunk, for a fast path. */
	void (*read)(source_t *source, struct parser *parser, struct parser_call *call,
		     const struct rules *rules);
	/* Called while summary.is_guess is set. Returns true if `match` disproves the guess. */
	bool (*is_refuted)(struct parser *parser, const struct chunk *chunk, __u32 match);
	/* Classifies a chunk for a gate, which may then drop it. It comes before parse(). */
	enum meaning (*classify)(source_t *source, const struct chunk *chunk,
				 struct delivery_tag *tag);
	/* Replaces classify() for a session that is being let go, where its state matters. */
	enum meaning (*classify_request)(source_t *source, struct parser *parser,
					 const struct chunk *chunk);
	/*
	 * Replaces both for a TLS record, of which only the size of the plaintext is known. It is
	 * linked with the queries. Without it, no record is held back.
	 */
	enum meaning (*classify_record)(struct parser *parser, const struct chunk *chunk,
					__u32 bytes);
};

/* The usual is_refuted(): a guess gives way to any chunk that is surely something else. */
static inline bool match_is_distinct(struct parser *parser, const struct chunk *chunk, __u32 match)
{
	(void)parser;
	(void)chunk;
	return match & MATCH_DISTINCT;
}

/* DEFINE_PROTOCOL() fills this in. It is constant, so the compiler makes its calls direct. */
static const struct protocol_ops ops;

#include "conn/dispatch.h"
#include "conn/driver.h"

#define DEFINE_QUERIES(name)                                                                    \
	__noinline int name##_detect(const struct peek *peek)                                   \
	{                                                                                       \
		return peek && ops.detect ? (int)ops.detect(peek) : 0;                          \
	}                                                                                       \
	__noinline int name##_pending(const struct parser *parser, struct pending *pending)     \
	{                                                                                       \
		return parser && pending && ops.pending && ops.pending(parser, pending);        \
	}                                                                                       \
	__noinline int name##_describe(const struct parser *parser, struct summary *summary)    \
	{                                                                                       \
		if (parser && summary && ops.describe)                                          \
			ops.describe(parser, summary);                                          \
		return 0;                                                                       \
	}                                                                                       \
	__noinline int name##_recall(const struct last_sent *sent)                              \
	{                                                                                       \
		return sent && ops.recall ? (int)ops.recall(sent) : 0;                          \
	}                                                                                       \
	__noinline int name##_classify_record(struct parser *parser, const struct chunk *chunk, \
					      __u32 bytes)                                      \
	{                                                                                       \
		if (!parser || !chunk || !ops.classify_record)                                  \
			return MEANS_DONE;                                                      \
		return ops.classify_record(parser, chunk, bytes);                               \
	}                                                                                       \
	__noinline int name##_measure(source_t *source, const struct chunk *chunk,              \
				      struct prefix *prefix)                                    \
	{                                                                                       \
		if (chunk && prefix && ops.measure)                                             \
			ops.measure(source, chunk, prefix);                                     \
		return 0;                                                                       \
	}

#if defined(PROTOCOL_QUERIES_ONLY)
#define DEFINE_ENTRIES(name) DEFINE_QUERIES(name)
#elif defined(SOURCE_PLAINTEXT)
#include "source/tls/parser.h"
#define DEFINE_ENTRIES(name) DEFINE_PARSER_PROGRAM(name)
#elif defined(__bpf__)
#include "source/packet_parser.h"
#define DEFINE_ENTRIES(name) DEFINE_PARSER_PROGRAM(name)
#else
#define DEFINE_ENTRIES(name)                                                                       \
	DEFINE_QUERIES(name)                                                                       \
	void name##_run(source_t *source, struct parser *parser, struct parser_call *call)         \
	{                                                                                          \
		driver_run(source, parser, call, driver_needs_rules(call) ? source->rules : NULL); \
	}
#endif

/* Ends a protocol's file: DEFINE_PROTOCOL(tls, .detect = detect, ...); */
#define DEFINE_PROTOCOL(name, ...) \
	DEFINE_ENTRIES(name)       \
	static const struct protocol_ops ops = { __VA_ARGS__ }

/* Declares state_of(), which gives the protocol its own part of a parser. */
#define DEFINE_STATE(type)                                                 \
	static __always_inline type *state_of(const struct parser *parser) \
	{                                                                  \
		return (type *)parser->state;                              \
	}                                                                  \
	_Static_assert(sizeof(type) <= PROTOCOL_STATE_BYTES, "it does not fit the parser")
