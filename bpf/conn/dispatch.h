/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Dispatches to the protocol that a connection speaks. FOR_EACH_PROTOCOL generates the cases. */
#pragma once

#include "abi/prefix.h"
#include "conn/last_sent.h"
#include "conn/parser.h"
#include "conn/peek.h"

#define DECLARE_PROTOCOL(id, name, ...)                                                            \
	int name##_detect(const struct peek *peek);                                                \
	int name##_pending(const struct parser *parser, struct pending *pending);                  \
	int name##_describe(const struct parser *parser, struct summary *summary);                 \
	int name##_recall(const struct last_sent *sent);                                           \
	int name##_classify_record(struct parser *parser, const struct chunk *chunk, __u32 bytes); \
	int name##_measure(source_t *source, const struct chunk *chunk, struct prefix *prefix);    \
	void name##_run(source_t *source, struct parser *parser, struct parser_call *call);

FOR_EACH_PROTOCOL(DECLARE_PROTOCOL)

/* Returns the first match, with its protocol. */
static __always_inline __u32 protocol_detect(const struct peek *peek)
{
	__u32 first = peek->head[0], match;

#define TRY(id, name, label, role, lowest, highest)       \
	if (first + 1 > (lowest) && first <= (highest)) { \
		match = name##_detect(peek);              \
		if (match)                                \
			return match | PROTOCOL_##id;     \
	}
	FOR_EACH_PROTOCOL(TRY)
#undef TRY
	return 0;
}

static __always_inline bool protocol_pending(const struct parser *parser, struct pending *pending)
{
	switch (READ_ONCE(parser->protocol)) {
#define CASE(id, name, ...) \
	case PROTOCOL_##id: \
		return name##_pending(parser, pending);
		FOR_EACH_PROTOCOL(CASE)
#undef CASE
	default:
		return false;
	}
}

static __always_inline void protocol_describe(const struct parser *parser, struct summary *summary)
{
	switch (READ_ONCE(parser->protocol)) {
#define CASE(id, name, ...)                       \
	case PROTOCOL_##id:                       \
		name##_describe(parser, summary); \
		break;
		FOR_EACH_PROTOCOL(CASE)
#undef CASE
	default:
		break;
	}
}

static __always_inline enum meaning protocol_classify_record(struct parser *parser,
							     const struct chunk *chunk, __u32 bytes)
{
	switch (READ_ONCE(parser->protocol)) {
#define CASE(id, name, ...) \
	case PROTOCOL_##id: \
		return name##_classify_record(parser, chunk, bytes);
		FOR_EACH_PROTOCOL(CASE)
#undef CASE
	default:
		return MEANS_DONE;
	}
}

/* Returns the first enum recall that a protocol gives, with that protocol in the next byte. */
static __always_inline __u32 protocol_recall(const struct last_sent *sent)
{
	__u32 recall;

#define TRY(id, name, ...)            \
	recall = name##_recall(sent); \
	if (recall)                   \
		return recall | PROTOCOL_##id << 8;
	FOR_EACH_PROTOCOL(TRY)
#undef TRY
	return RECALL_NOTHING;
}

static __always_inline void protocol_measure(source_t *source, const struct chunk *chunk,
					     struct prefix *prefix)
{
#define TRY(id, name, label, role, ...) \
	if ((role) == ROLE_PREFIX)      \
		name##_measure(source, chunk, prefix);
	FOR_EACH_PROTOCOL(TRY)
#undef TRY
}

#ifdef __bpf__

/* Each source has parser programs of its own type, so the source defines this. */
int source_run_parser(source_t *source, __u32 protocol);

#define protocol_run(source, parser, call) source_run_parser(source, (call)->protocol)

#else

static inline void protocol_run(source_t *source, struct parser *parser, struct parser_call *call)
{
	switch (call->protocol) {
#define CASE(id, name, ...)                       \
	case PROTOCOL_##id:                       \
		name##_run(source, parser, call); \
		break;
		FOR_EACH_PROTOCOL(CASE)
#undef CASE
	default:
		break;
	}
}

#endif
