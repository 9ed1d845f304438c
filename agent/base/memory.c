// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void *must(void *allocated)
{
	if (!allocated) {
		/* log_error() would allocate. */
		fputs("ebbtide: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return allocated;
}

void *pages_new(size_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages == MAP_FAILED ? NULL : pages);
	/* Neighbouring mappings merge, and a huge page would make all of them resident. */
	madvise(pages, bytes, MADV_NOHUGEPAGE);
	return pages;
}

void pages_free(void *pages, size_t bytes)
{
	munmap(pages, bytes);
}

void pages_evict(const void *constant, size_t bytes)
{
	size_t page = getpagesize(), lead = -(uintptr_t)constant % page;

	if (bytes > lead)
		madvise((char *)constant + lead, (bytes - lead) / page * page, MADV_DONTNEED);
}

void *vector_reserve(void *items, size_t count, size_t *capacity, size_t item_bytes)
{
	if (count < *capacity)
		return items;
	*capacity = *capacity ? *capacity * 2 : 8;
	return must(reallocarray(items, *capacity, item_bytes));
}

bool ids_contain(const struct ids *ids, unsigned long long id)
{
	vector_each(each, ids)
		if (*each == id)
			return true;
	return false;
}

void ids_free(struct ids *ids)
{
	vector_free(ids);
}
