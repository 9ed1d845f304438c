// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "talk.h"

#define FLAG_END_STREAM 0x01
#define FLAG_ACK 0x01
#define FLAG_END_HEADERS 0x04
#define FLAGS_DEFINED 0x2d

#define STREAM_RESERVED_BIT 0x80000000
#define PING_BYTES 8
#define USUAL_LENGTH_MAX 16384

__noinline int frame_is_valid(const struct frame *frame, bool strictly)
{
	if (!frame)
		return false;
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

/* Puts `to` in a slot that holds `from`. A set, and not a count: a stream can be ended twice. */
STANDALONE int http2_swap(struct http2 *http, __u32 from, __u32 to)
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

__noinline int http2_open(struct http2 *http, __u32 stream)
{
	if (!http)
		return 0;
	if (!http2_swap(http, 0, stream)) {
		http->first_spilled = http->first_spilled ?: stream;
		__sync_fetch_and_add(&http->spilled, 1);
	}
	__sync_fetch_and_add(&http->open, 1);
	return 0;
}

static bool stream_close(struct http2 *http, __u32 stream)
{
	if (!http2_swap(http, stream, 0)) {
		if ((__s32)http->spilled <= 0 || stream < http->first_spilled)
			return false;
		__sync_fetch_and_add(&http->spilled, -1);
	}
	__sync_fetch_and_add(&http->open, -1);
	return true;
}

static bool stream_is_open(struct http2 *http, __u32 stream)
{
	return http2_swap(http, stream, stream);
}

static void http2_prove(struct http2 *http)
{
	if (!http->proven)
		http->proof_stream = http->last_stream;
	http->proven = true;
}

static bool stream_is_older(const struct http2 *http, __u32 stream)
{
	return stream % 2 && (!http->first_stream || stream < http->first_stream);
}

static enum protocol client_frame(struct talk *talk, const struct frame *frame)
{
	struct http2 *http = &talk->http2;

	if (frame->type == FRAME_RST_STREAM) {
		http->reset_unknown |=
			stream_is_older(http, frame->stream) || frame->stream % 2 == 0;
		stream_close(http, frame->stream);
	} else if (frame->type == FRAME_HEADERS && frame->stream > http->last_stream) {
		if (frame->stream % 2 == 0)
			return PROTOCOL_UNKNOWN;
		http->first_stream = http->first_stream ?: frame->stream;
		http->last_stream = frame->stream;
		http2_open(http, frame->stream);
	}
	return PROTOCOL_HTTP2;
}

static enum protocol service_frame(struct talk *talk, const struct frame *frame)
{
	struct http2 *http = &talk->http2;
	bool is_reply = frame->type == FRAME_DATA || frame->type == FRAME_HEADERS;
	bool is_older = stream_is_older(http, frame->stream);
	bool is_pushed = frame->stream % 2 == 0;

	http->service_has_begun = true;
	talk->goes_away |= frame->type == FRAME_GOAWAY;
	if (!is_reply && frame->type != FRAME_RST_STREAM)
		return PROTOCOL_HTTP2;

	if (!is_older && !is_pushed) {
		if (frame->stream > http->last_stream)
			return PROTOCOL_UNKNOWN;
		if (frame->type == FRAME_HEADERS) {
			http2_prove(http);
			http->confirmed |= frame->stream > http->proof_stream;
		}
	}
	if (!is_reply || frame->flags & FLAG_END_STREAM) {
		talk->replies += stream_close(http, frame->stream);
		talk->owed_before &= !is_older || talk->strayed;
	} else if ((is_older || is_pushed) && !http->reset_unknown && !http->spilled &&
		   !stream_is_open(http, frame->stream)) {
		http2_open(http, frame->stream);
	}
	return PROTOCOL_HTTP2;
}

static enum protocol header_end(struct talk *talk, struct frame_reader *reader, struct side *side)
{
	struct frame *frame = &reader->frame;
	bool has_fields = frame->type == FRAME_HEADERS || frame->type == FRAME_PUSH_PROMISE ||
			  frame->type == FRAME_CONTINUATION;

	if (talk->http2.proven)
		frame->stream &= ~STREAM_RESERVED_BIT;
	if (!frame_is_valid(frame, !talk->http2.proven) ||
	    reader->in_block != (frame->type == FRAME_CONTINUATION))
		return PROTOCOL_UNKNOWN;
	reader->in_block = has_fields && !(frame->flags & FLAG_END_HEADERS);
	side->works = has_fields || frame->type == FRAME_DATA;
	if (frame->type != FRAME_PING) {
		side->skip_bytes = frame->length;
		reader->bytes = 0;
	}
	return side == &talk->in ? client_frame(talk, frame) : service_frame(talk, frame);
}

static void ping_end(struct http2 *http, struct frame_reader *reader,
		     const struct frame_reader *other)
{
	if (reader->frame.flags & FLAG_ACK) {
		if (other->has_pinged && other->ping == reader->payload)
			http2_prove(http);
	} else {
		reader->ping = reader->payload;
		reader->has_pinged = true;
	}
	reader->bytes = 0;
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

__noinline int http2_read(struct talk *talk, bool from_client, __u8 byte)
{
	struct frame_reader *reader;
	struct http2 *http;
	struct side *side;
	__u8 at;

	if (!talk)
		return PROTOCOL_UNKNOWN;
	http = &talk->http2;
	if (from_client && http->preface_left)
		return preface_read(http, byte);
	reader = from_client ? &http->client : &http->service;
	side = from_client ? &talk->in : &talk->out;

	at = reader->bytes++;
	if (!at)
		side->works = false;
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
		ping_end(http, reader, from_client ? &http->service : &http->client);
	if (at == HTTP2_HEADER_BYTES - 1)
		return header_end(talk, reader, side);
	return PROTOCOL_HTTP2;
}
