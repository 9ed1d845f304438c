/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Fits a GOAWAY into a record of HTTP/2 frames, which must keep its length. The room comes from a
 * header that no client needs, and the GOAWAY goes before that header's frame:
 *
 *     [HEADERS :status date=Tue, 29 Dec 2026 ... content-type]
 *     [GOAWAY               ][HEADERS :status date= content-type]
 *
 * A field that enters the dynamic table stays, with an empty value. Each entry in the client's
 * table is then no larger than in the server's, so the client evicts none earlier, and every index
 * that the server may use means the same name to both.
 */
#pragma once

#include "gate/tls/hpack.h"
#include "proto/http2/frame.h"

#define GOAWAY_BYTES (HTTP2_HEADER_BYTES + 8)
#define PRIORITY_BYTES 5

/*
 * grpc-go sends this ping to size its window, and with no answer it only keeps the size that it
 * has. Any other ping may be a test of life, or hold one up, as gRPC's C core does with its own.
 */
#define GRPC_GO_WINDOW_PING "\002\004\020\020\011\016\007\007"

/* The bytes from `at` to `end` make way for the GOAWAY. */
struct room {
	__u32 at;
	__u32 end;
	bool empties_value; /* the last of them is needed, as the length of an empty string */
};

struct frame_walk {
	__u32 frame_at;
	__u32 frame_end;
	__u32 block_end; /* where this frame's fields end, or the record does */
	struct field field;
	struct room room;
};

static __always_inline __u32 room_bytes(const struct room *room)
{
	return room->end - room->at - room->empties_value;
}

/* The block goes on in a CONTINUATION only if it is very long, so those are not searched. */
static __always_inline void block_enter(const struct record *record, struct frame_walk *walk,
					__u8 flags)
{
	__u32 at = walk->frame_at + HTTP2_HEADER_BYTES, end = walk->frame_end;

	if (flags & FLAG_PADDED) {
		__u32 padding = *record_at(record, at++);

		end = end > padding ? end - padding : 0;
	}
	walk->field.end = at + (flags & FLAG_PRIORITY ? PRIORITY_BYTES : 0);
	walk->block_end = end < record->bytes ? end : record->bytes;
}

/* Reads one field or one frame header. False when there is room, or no more to read. */
STANDALONE int walk_on(const struct record *record, struct frame_walk *walk)
{
	const struct field *field;
	struct frame frame;
	struct room room;

	if (!record || !walk)
		return false;
	field = &walk->field;
	if (field->end < walk->block_end) {
		field_next(record, &walk->field);
		room = (struct room){ field->adds_entry ? field->value_at : field->at, field->end,
				      field->adds_entry };
		if (field->is_spare && field->end <= walk->block_end &&
		    room_bytes(&room) >= GOAWAY_BYTES)
			walk->room = room;
		return !walk->room.end;
	}

	if (walk->frame_end + HTTP2_HEADER_BYTES > record->bytes)
		return false;
	walk->frame_at = walk->frame_end;
	frame = frame_from(record_at(record, walk->frame_at));
	walk->frame_end += HTTP2_HEADER_BYTES + frame.length;
	if (frame.type == FRAME_HEADERS)
		block_enter(record, walk, frame.flags);
	else if (frame.type == FRAME_PING && frame.length == PING_BYTES &&
		 walk->frame_end <= record->bytes &&
		 BEGINS(record_at(record, walk->frame_end - PING_BYTES), GRPC_GO_WINDOW_PING))
		walk->room = (struct room){ .at = walk->frame_at, .end = walk->frame_end };
	return !walk->room.end;
}

/* Returns the byte at `index` of the edit, which begins where the frame with the room did. */
STANDALONE int goaway_byte(const struct record *record, const struct frame_walk *walk, __u32 index)
{
	/* NO_ERROR and the highest stream id, so that no stream in transit is refused. */
	static const __u8 goaway[GOAWAY_BYTES] = {
		[3] = FRAME_GOAWAY, [9] = 0x7f, 0xff, 0xff, 0xff
	};
	__u32 bytes, length;
	__u64 at = index;

	if (!record || !walk)
		return 0;
	bytes = room_bytes(&walk->room);
	if (at < bytes) {
		length = bytes - HTTP2_HEADER_BYTES;
		if (at < LENGTH_BYTES)
			return length_byte(length, at);
		/* What is left over is debug data, which a client may log. */
		return at < GOAWAY_BYTES ? goaway[bytes_within(at, GOAWAY_BYTES - 1)] : ' ';
	}
	at -= bytes;
	length = walk->frame_end - walk->frame_at - HTTP2_HEADER_BYTES - bytes;
	if (at < LENGTH_BYTES)
		return length_byte(length, at);
	return walk->frame_at + at < walk->room.at ? *record_at(record, walk->frame_at + at) : 0;
}

struct goaway_writer {
	struct record *record;
	struct frame_walk walk;
};

static inline long walk_step(__u64 index, void *context)
{
	struct goaway_writer *writer = context;

	(void)index;
	return !walk_on(writer->record, &writer->walk);
}

static inline long goaway_step(__u64 index, void *context)
{
	struct goaway_writer *writer = context;
	__u8 byte = goaway_byte(writer->record, &writer->walk, index);

	writer->record->copy[record_index(writer->walk.frame_at + index)] = byte;
	return 0;
}

/*
 * A frame begins at `*frame_offset`, which is in this record. If there is no room, this returns
 * false and moves the offset on to the first frame whose header is not all in the record.
 */
STANDALONE int goaway_write(struct record *record, __u64 *frame_offset)
{
	struct goaway_writer writer = { .record = record };

	if (!record || !frame_offset)
		return false;
	writer.walk.frame_end = *frame_offset - record->offset;
	repeat(RECORD_BYTES_MAX, walk_step, &writer);
	*frame_offset = record->offset + writer.walk.frame_end;
	if (!writer.walk.room.end)
		return false;
	record->edit_at = writer.walk.frame_at;
	record->edit_bytes = writer.walk.room.end - writer.walk.frame_at;
	repeat(record->edit_bytes, goaway_step, &writer);
	return true;
}
