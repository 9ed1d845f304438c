/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads an untrusted file through a few windows, within a budget. Nothing is mapped, so a file that
 * shrinks meanwhile is only an error.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define READER_VIEW_BYTES (32 << 10)
#define READER_WINDOWS 4

struct extent {
	uint64_t offset;
	uint64_t bytes;
};

struct window {
	struct extent held;
	uint64_t last_use;
	uint8_t *bytes;
};

/* The first error sticks and fails every later read, so a caller may check once, at the end. */
struct reader {
	int fd;
	int error; /* -E2BIG when the budget is spent, -EBADMSG for damage */
	uint64_t file_bytes;
	uint64_t budget; /* the work that is left; reading a byte costs one */
	uint64_t uses;
	struct window windows[READER_WINDOWS];
};

void reader_init(struct reader *reader, int fd, uint64_t budget);
void reader_free(struct reader *reader);

/* Records that the file makes no sense, and returns false. */
bool reader_reject(struct reader *reader);
bool reader_spend(struct reader *reader, uint64_t work);

/* Returns up to READER_VIEW_BYTES of the file, unaligned and valid until the next read, or NULL. */
const uint8_t *reader_view(struct reader *reader, uint64_t offset, size_t bytes);
bool reader_copy(struct reader *reader, uint64_t offset, void *to, size_t bytes);

/* Reads a little-endian number of up to eight bytes. Returns 0 on an error. */
uint64_t reader_number(struct reader *reader, uint64_t offset, size_t bytes);

/* Copies a string, cut to fit `size` and the file. */
void reader_string(struct reader *reader, uint64_t offset, char *to, size_t size);

/* Finds the next match in `rest`, and moves `rest` on so that another call finds the next. */
bool reader_find(struct reader *reader, struct extent *rest, const void *needle, size_t bytes,
		 uint64_t *found);

/* The same for an aligned word, of which only the bits in `mask` count. */
bool reader_find_word(struct reader *reader, struct extent *rest, uint64_t word, uint64_t mask,
		      uint64_t *found);

static inline bool extent_holds(struct extent extent, uint64_t offset, uint64_t bytes)
{
	return offset >= extent.offset && bytes <= extent.bytes &&
	       offset - extent.offset <= extent.bytes - bytes;
}

static inline void extent_skip(struct extent *extent, uint64_t bytes)
{
	extent->offset += bytes;
	extent->bytes -= bytes;
}
