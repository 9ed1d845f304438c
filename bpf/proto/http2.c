// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* HTTP/2 in clear text: which streams are open, and where a frame ends. Headers are not decoded. */
#include "conn/protocol.h"
#include "proto/http2/frame.h"

#define HTTP2_PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
#define HTTP2_PREFACE_BYTES (sizeof(HTTP2_PREFACE) - 1)
#define HTTP2_PREFACE_LINE_BYTES (sizeof("PRI * HTTP/2.0\r\n") - 1)
#define HTTP2_STREAM_SLOTS 128
#define OLDER_STREAMS_MAX 16
#define EVENT_STREAM_SLOTS 8
#define EVENT_BYTES_MAX 4096

struct frame_reader {
	struct frame frame;
	__u8 bytes; /* how much of the header, and then of a ping's payload, has been read */
	bool in_block; /* only a CONTINUATION may come next */
	bool has_pinged;
	__u64 payload; /* the payload of the ping being read */
	__u64 ping; /* the payload of this side's latest ping, which the other side must echo */
};

struct http2 {
	struct frame_reader client;
	struct frame_reader server;
	__u32 first_stream; /* the first that we saw opened; lower odd ones predate the parser */
	__u32 last_stream;
	__u32 proof_stream; /* the value of last_stream when `proven` was set */
	__u32 first_spilled; /* the first stream that found no slot */
	__u8 preface_left;
	bool is_whole; /* the parser has read the connection from its preface */
	bool proven; /* the bytes are surely frames, and the boundaries are right */
	bool confirmed; /* the service has answered a stream newer than proof_stream */
	bool reset_unknown; /* the client reset an unknown stream, so frames on one may be stale */
	bool server_has_begun;
	__u16 older_ended; /* a bit for each of the first streams that the server was seen to end */

	/* Both directions write these, atomically. */
	__u32 open;
	__u32 spilled;
	__u32 streams[HTTP2_STREAM_SLOTS];
	__u32 event_streams[EVENT_STREAM_SLOTS]; /* those whose latest data was like an event */
};

DEFINE_STATE(struct http2);

/* Whether a sender could have written this header. `strictly` rejects the legal but unusual. */
static bool frame_is_valid(const struct frame *frame, bool strictly)
{
	if (strictly && (frame->length > USUAL_LENGTH_MAX || frame->flags & ~FLAGS_DEFINED ||
			 frame->stream & STREAM_RESERVED_BIT))
		return false;

	switch (frame->type) {
	case FRAME_DATA:
	case FRAME_HEADERS:
	case FRAME_PUSH_PROMISE:
	case FRAME_CONTINUATION:
		return frame->stream != 0;
	case FRAME_PRIORITY:
		return frame->stream && frame->length == 5;
	case FRAME_RST_STREAM:
		return frame->stream && frame->length == 4;
	case FRAME_SETTINGS:
		return !frame->stream && frame->length % 6 == 0;
	case FRAME_PING:
		return !frame->stream && frame->length == PING_BYTES;
	case FRAME_GOAWAY:
		return !frame->stream && frame->length >= 8;
	case FRAME_WINDOW_UPDATE:
		return frame->length == 4;
	default:
		return !strictly;
	}
}

/* Puts `to` in a slot that holds `from`. Streams are kept as a set, since one can end twice. */
STANDALONE int slot_swap(struct http2 *http, __u32 from, __u32 to)
{
	__u32 home = (from ?: to) / 2;

	if (!http)
		return false;
	for (__u32 step = 0; step < HTTP2_STREAM_SLOTS; step++) {
		__u32 *slot = &http->streams[(home + step) % HTTP2_STREAM_SLOTS];

		if (*slot == from && __sync_val_compare_and_swap(slot, from, to) == from)
			return true;
	}
	return false;
}

static __always_inline void stream_open(struct http2 *http, __u32 stream)
{
	if (!slot_swap(http, 0, stream)) {
		http->first_spilled = http->first_spilled ?: stream;
		__sync_fetch_and_add(&http->spilled, 1);
	}
	__sync_fetch_and_add(&http->open, 1);
}

static __always_inline __u32 *event_slot(struct http2 *http, __u32 stream)
{
	return &http->event_streams[stream / 2 % EVENT_STREAM_SLOTS];
}

static bool stream_close(struct http2 *http, __u32 stream)
{
	__sync_val_compare_and_swap(event_slot(http, stream), stream, 0);
	if (!slot_swap(http, stream, 0)) {
		if ((__s32)http->spilled <= 0 || stream < http->first_spilled)
			return false;
		__sync_fetch_and_add(&http->spilled, -1);
	}
	__sync_fetch_and_add(&http->open, -1);
	return true;
}

static bool stream_is_open(struct http2 *http, __u32 stream)
{
	return slot_swap(http, stream, stream);
}

static void framing_prove(struct http2 *http)
{
	if (!http->proven)
		http->proof_stream = http->last_stream;
	http->proven = true;
}

static bool stream_is_older(const struct http2 *http, __u32 stream)
{
	return stream % 2 && (!http->first_stream || stream < http->first_stream);
}

static enum protocol client_frame(struct parser *parser, const struct frame *frame)
{
	struct http2 *http = state_of(parser);

	if (frame->type == FRAME_RST_STREAM) {
		http->reset_unknown |=
			stream_is_older(http, frame->stream) || frame->stream % 2 == 0;
		stream_close(http, frame->stream);
	} else if (frame->type == FRAME_HEADERS && frame->stream > http->last_stream) {
		if (frame->stream % 2 == 0)
			return PROTOCOL_UNKNOWN;
		http->first_stream = http->first_stream ?: frame->stream;
		http->last_stream = frame->stream;
		stream_open(http, frame->stream);
	}
	return PROTOCOL_HTTP2;
}

static enum protocol server_frame(struct parser *parser, const struct frame *frame)
{
	struct http2 *http = state_of(parser);
	bool is_reply = frame->type == FRAME_DATA || frame->type == FRAME_HEADERS;
	bool is_older = stream_is_older(http, frame->stream);
	bool is_pushed = frame->stream % 2 == 0;

	http->server_has_begun = true;
	parser->has_said_goodbye |= frame->type == FRAME_GOAWAY;
	if (!is_reply && frame->type != FRAME_RST_STREAM)
		return PROTOCOL_HTTP2;

	if (!is_older && !is_pushed) {
		if (frame->stream > http->last_stream)
			return PROTOCOL_UNKNOWN;
		if (frame->type == FRAME_HEADERS) {
			framing_prove(http);
			http->confirmed |= frame->stream > http->proof_stream;
		}
	}
	if (!is_reply || frame->flags & FLAG_END_STREAM) {
		parser->replies += stream_close(http, frame->stream);
		if (is_older && frame->stream / 2 < OLDER_STREAMS_MAX)
			http->older_ended |= 1 << frame->stream / 2;
		parser->had_request &= !is_older || parser->lost_framing;
	} else if ((is_older || is_pushed) && !http->reset_unknown && !http->spilled &&
		   !stream_is_open(http, frame->stream)) {
		stream_open(http, frame->stream);
	}
	return PROTOCOL_HTTP2;
}

static __always_inline bool frame_may_hold_event(const struct frame *frame)
{
	return frame->type == FRAME_DATA && !frame->flags && frame->stream % 2 &&
	       frame->length - 1 < EVENT_BYTES_MAX;
}

/* Only the first byte of the data is read: that of a field or a comment, or of a line of JSON. */
static enum protocol data_read(struct http2 *http, struct flow *flow, __u8 byte)
{
	__u32 stream = http->server.frame.stream, *slot = event_slot(http, stream);
	bool is_event = byte == ':' || byte == 'd' || byte == 'e' || byte == 'i' || byte == 'r' ||
			byte == '{' || byte == '\n';

	flow->skip_bytes = http->server.frame.length - 1;
	http->server.bytes = 0;
	if (!is_event)
		__sync_val_compare_and_swap(slot, stream, 0);
	else if (*slot != stream && stream_is_open(http, stream))
		*slot = stream;
	return PROTOCOL_HTTP2;
}

static enum protocol header_end(struct parser *parser, struct frame_reader *reader,
				struct flow *flow)
{
	struct frame *frame = &reader->frame;
	bool has_fields = frame->type == FRAME_HEADERS || frame->type == FRAME_PUSH_PROMISE ||
			  frame->type == FRAME_CONTINUATION;

	if (state_of(parser)->proven)
		frame->stream &= ~STREAM_RESERVED_BIT;
	if (!frame_is_valid(frame, !state_of(parser)->proven) ||
	    reader->in_block != (frame->type == FRAME_CONTINUATION))
		return PROTOCOL_UNKNOWN;
	reader->in_block = has_fields && !(frame->flags & FLAG_END_HEADERS);
	flow->is_work = has_fields || frame->type == FRAME_DATA;
	if (frame->type != FRAME_PING &&
	    (flow == &parser->client || !frame_may_hold_event(frame))) {
		flow->skip_bytes = frame->length;
		reader->bytes = 0;
	}
	return flow == &parser->client ? client_frame(parser, frame) : server_frame(parser, frame);
}

static void ping_end(struct http2 *http, struct frame_reader *reader,
		     const struct frame_reader *other)
{
	if (reader->frame.flags & FLAG_ACK) {
		if (other->has_pinged && other->ping == reader->payload)
			framing_prove(http);
	} else {
		reader->ping = reader->payload;
		reader->has_pinged = true;
	}
	reader->bytes = 0;
}

/*
 * True if the framing is proven, and the client has had no GOAWAY. A connection that the parser
 * joined midway must still be taking new streams: after a GOAWAY that we missed, ours would be an
 * error.
 */
static __always_inline bool may_be_told(const struct parser *parser)
{
	const struct http2 *http = state_of(parser);

	return http->proven && (http->is_whole || http->confirmed) && http->server_has_begun &&
	       !parser->has_said_goodbye;
}

/* Inside TLS, gate/tls/goaway.h looks for room from the first frame that it has yet to see. */
static __always_inline void goaway_plan(struct parser *parser, const struct chunk *chunk)
{
	struct announcement *close = &parser->close;

	if (!may_be_told(parser) || close->frame_offset >= (chunk_written(chunk, chunk->seq) ?: 1))
		return;
	close->frame_offset =
		chunk_written(chunk, parser->server.next_seq + 1 - HTTP2_HEADER_BYTES);
	close->unannounced = UNANNOUNCED_NO_COPY;
}

static enum protocol preface_read(struct http2 *http, __u8 byte)
{
	static const char preface[] = HTTP2_PREFACE;
	__u64 at = HTTP2_PREFACE_BYTES - http->preface_left--;

	barrier_var(at);
	if (at >= HTTP2_PREFACE_BYTES || byte != (__u8)preface[at])
		return PROTOCOL_UNKNOWN;
	http->proven |= !http->preface_left;
	return PROTOCOL_HTTP2;
}

static enum protocol parse(struct parser *parser, const struct chunk *chunk,
			   const struct rules *rules, __u8 byte)
{
	struct http2 *http = state_of(parser);
	struct frame_reader *reader = chunk->from_client ? &http->client : &http->server;
	struct flow *flow = parser_flow(parser, chunk->from_client);
	enum protocol next;
	__u8 at;

	(void)rules;
	if (chunk->from_client && http->preface_left)
		return preface_read(http, byte);

	at = reader->bytes++;
	if (at == HTTP2_HEADER_BYTES && reader->frame.type == FRAME_DATA)
		return data_read(http, flow, byte);
	if (!at)
		flow->is_work = false;
	if (at < 3)
		reader->frame.length = (reader->frame.length << 8 | byte) & 0xffffff;
	else if (at == 3)
		reader->frame.type = byte;
	else if (at == 4)
		reader->frame.flags = byte;
	else if (at < HTTP2_HEADER_BYTES)
		reader->frame.stream = reader->frame.stream << 8 | byte;
	else
		reader->payload = reader->payload << 8 | byte;

	if (at == HTTP2_HEADER_BYTES + PING_BYTES - 1)
		ping_end(http, reader, chunk->from_client ? &http->server : &http->client);
	if (at != HTTP2_HEADER_BYTES - 1)
		return PROTOCOL_HTTP2;
	next = header_end(parser, reader, flow);
	if (chunk->depth && chunk->announces && !chunk->from_client)
		goaway_plan(parser, chunk);
	return next;
}

/* The client's preface begins like a request, so HTTP/1 detects it and hands over. */
static __u32 detect(const struct peek *peek)
{
	struct frame frame = frame_from(peek->head);

	if (peek->bytes < HTTP2_HEADER_BYTES || !frame_is_valid(&frame, true))
		return 0;
	return MATCH_UNPROMPTED | (peek->from_client && peek->is_first ? 0 : MATCH_JOINS);
}

static void begin(struct parser *parser, const struct chunk *chunk, enum protocol predecessor)
{
	struct http2 *http = state_of(parser);

	parser->close.frame_offset = 0;
	if (!predecessor) {
		parser->had_request |= chunk->client_spoke_last;
		/* Detection is at the very start only if the server's settings come first. */
		if (chunk->received_bytes || !parser->from_start)
			return;
	}
	http->is_whole = true;
	http->first_stream = 1;
	http->preface_left = HTTP2_PREFACE_BYTES;
	if (predecessor && chunk->from_client) {
		http->preface_left -= HTTP2_PREFACE_LINE_BYTES;
	} else if (predecessor) {
		/* The request that asked for the upgrade becomes the first stream. */
		http->proven = true;
		http->last_stream = 1;
		stream_open(http, 1);
	}
}

/* A connection that is still in its preface has no frames that we could have misread. */
static __always_inline bool is_certain(const struct http2 *http)
{
	return http->proven || http->preface_left;
}

static __always_inline bool has_only_event_streams(const struct http2 *http)
{
	__u32 count = 0;

	for (int i = 0; i < EVENT_STREAM_SLOTS; i++)
		count += http->event_streams[i] % 2;
	return count && count == http->open;
}

/* Streams are numbered in order, so the first that we saw opened tells how many came before. */
static __always_inline bool older_streams_have_ended(const struct http2 *http)
{
	__u32 older = http->first_stream / 2;

	return http->first_stream && older <= OLDER_STREAMS_MAX &&
	       http->older_ended == (1U << older) - 1;
}

/*
 * A stream that is older than the attach may be waiting in silence. A busy client that is told to
 * go away closes once its last stream has ended, so one that stays is a sign of such a stream.
 */
static __always_inline bool pending(const struct parser *parser, struct pending *owed)
{
	const struct http2 *http = state_of(parser);
	bool may_have_older = !http->is_whole;

	/* A connection that carries nothing but events never proves its frames. */
	if (!is_certain(http))
		return owed->streaming = owed->is_joined = has_only_event_streams(http);
	owed->may_be_feed = has_only_event_streams(http);
	owed->requests = (__s32)http->open > 0 ? http->open : 0;
	owed->responding = !owed->requests && parser->server.is_work &&
			   (parser->server.skip_bytes || http->server.in_block);
	owed->presumed = may_have_older &&
			 (parser->had_request || (parser->has_said_goodbye && http->first_stream));
	owed->may_have_older = may_have_older && !older_streams_have_ended(http);
	owed->unverified = may_have_older || http->first_spilled;
	return true;
}

/* True if a GOAWAY would fit right after what the server has sent. */
static __always_inline bool wants_goaway(const struct parser *parser)
{
	const struct http2 *http = state_of(parser);

	return may_be_told(parser) && !parser->server.skip_bytes && !http->server.bytes &&
	       !http->server.in_block;
}

static __always_inline void describe(const struct parser *parser, struct summary *summary)
{
	const struct http2 *http = state_of(parser);

	summary->is_exact = is_certain(http);
	summary->is_guess = !summary->is_exact;
	summary->protocol = summary->is_exact ? PROTOCOL_HTTP2 : PROTOCOL_UNKNOWN;
	summary->is_established = http->proven;
	summary->multiplexes = true;
	summary->wants_goaway = wants_goaway(parser);
}

DEFINE_PROTOCOL(http2, .detect = detect, .pending = pending, .describe = describe,
		.state_bytes = sizeof(struct http2), .begin = begin, .parse = parse,
		.is_refuted = match_is_distinct);
