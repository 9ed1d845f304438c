// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "tls/reader_private.h"

/* Twice a view, so that most views which follow a read find their bytes there. */
#define WINDOW_BYTES (2UL * READER_VIEW_BYTES)
#define VIEW_WORK 16
#define MATCH_WORK 1024

void reader_init(struct reader *reader, int fd, uint64_t budget)
{
	struct stat status;

	*reader = (struct reader){ .fd = fd, .budget = budget };
	if (fstat(fd, &status))
		reader->error = -errno;
	else if (!S_ISREG(status.st_mode))
		reader_reject(reader);
	else
		reader->file_bytes = status.st_size;
}

void reader_free(struct reader *reader)
{
	for (int i = 0; i < READER_WINDOWS; i++)
		free(reader->windows[i].bytes);
}

bool reader_reject(struct reader *reader)
{
	reader->error = reader->error ?: -EBADMSG;
	return false;
}

bool reader_spend(struct reader *reader, uint64_t work)
{
	if (work > reader->budget)
		reader->error = reader->error ?: -E2BIG;
	else
		reader->budget -= work;
	return !reader->error;
}

static bool window_fill(struct reader *reader, struct window *window, uint64_t offset)
{
	size_t bytes = MIN(WINDOW_BYTES, reader->file_bytes - offset);
	ssize_t got;

	if (!reader_spend(reader, WINDOW_BYTES))
		return false;
	window->bytes = window->bytes ?: must(malloc(WINDOW_BYTES));
	window->held = (struct extent){ offset, bytes };
	got = TEMP_FAILURE_RETRY(pread(reader->fd, window->bytes, bytes, (off_t)offset));
	if (got < 0)
		reader->error = -errno;
	return got == (ssize_t)bytes || reader_reject(reader);
}

const uint8_t *reader_view(struct reader *reader, uint64_t offset, size_t bytes)
{
	struct window *window = NULL, *oldest = reader->windows;

	if (bytes > READER_VIEW_BYTES ||
	    !extent_holds((struct extent){ 0, reader->file_bytes }, offset, bytes))
		reader_reject(reader);
	if (!reader_spend(reader, VIEW_WORK))
		return NULL;

	for (struct window *each = oldest; !window && each < reader->windows + READER_WINDOWS;
	     each++) {
		if (each->bytes && extent_holds(each->held, offset, bytes))
			window = each;
		else if (each->last_use < oldest->last_use)
			oldest = each;
	}
	if (!window && !window_fill(reader, oldest, offset))
		return NULL;
	window = window ?: oldest;
	window->last_use = ++reader->uses;
	return window->bytes + (offset - window->held.offset);
}

bool reader_copy(struct reader *reader, uint64_t offset, void *to, size_t bytes)
{
	const uint8_t *view = reader_view(reader, offset, bytes);

	if (view)
		memcpy(to, view, bytes);
	return view;
}

uint64_t reader_number(struct reader *reader, uint64_t offset, size_t bytes)
{
	const uint8_t *view = reader_view(reader, offset, bytes);
	uint64_t number = 0;

	while (view && bytes--)
		number = number << 8 | view[bytes];
	return number;
}

void reader_string(struct reader *reader, uint64_t offset, char *to, size_t size)
{
	size_t bytes = MIN(size - 1, reader->file_bytes - offset);

	to[reader_copy(reader, offset, to, bytes) ? bytes : 0] = '\0';
}

bool reader_find(struct reader *reader, struct extent *rest, const void *needle, size_t bytes,
		 uint64_t *found)
{
	while (rest->bytes >= bytes) {
		size_t span = MIN(rest->bytes, READER_VIEW_BYTES);
		const uint8_t *view = reader_view(reader, rest->offset, span);
		const uint8_t *match = view ? memmem(view, span, needle, bytes) : NULL;
		size_t searched = match ? (size_t)(match - view) + 1 : span - bytes + 1;

		/* A longer needle lets the search take longer strides. */
		if (!reader_spend(reader, (match ? MATCH_WORK : 0) + searched * 2 / bytes))
			return false;
		extent_skip(rest, searched);
		if (match) {
			*found = rest->offset - 1;
			return true;
		}
	}
	return false;
}

bool reader_find_word(struct reader *reader, struct extent *rest, uint64_t word, uint64_t mask,
		      uint64_t *found)
{
	uint64_t each;

	extent_skip(rest, MIN(-rest->offset % sizeof(each), rest->bytes));
	while (rest->bytes >= sizeof(each)) {
		size_t span = MIN(rest->bytes - rest->bytes % sizeof(each), READER_VIEW_BYTES);
		const uint8_t *view = reader_view(reader, rest->offset, span);

		if (!view)
			return false;
		for (size_t at = 0; at < span; at += sizeof(each)) {
			memcpy(&each, view + at, sizeof(each));
			if ((each & mask) == word) {
				*found = rest->offset + at;
				extent_skip(rest, at + sizeof(each));
				return reader_spend(reader, MATCH_WORK + at / 4);
			}
		}
		reader_spend(reader, span / 4);
		extent_skip(rest, span);
	}
	return false;
}
