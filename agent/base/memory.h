/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Running out of memory ends the agent. That is safe, because its gates open when it exits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

__attribute__((returns_nonnull)) void *must(void *allocated);

#define NEW(type) ((type *)must(calloc(1, sizeof(type))))

/* Zeroed memory, of which only the pages that are written to become resident. */
void *pages_new(size_t bytes);
void pages_free(void *pages, size_t bytes);

/* For constant data of the program's file that has served its purpose. A later read still works. */
void pages_evict(const void *constant, size_t bytes);

/* A growing array, which is empty when zeroed. Appending may move the items. */
#define VECTOR(type)                 \
	{                            \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}

void *vector_reserve(void *items, size_t count, size_t *capacity, size_t item_bytes);

#define vector_append(vector, item)                                                              \
	((vector)->items = vector_reserve((vector)->items, (vector)->count, &(vector)->capacity, \
					  sizeof(typeof(*(vector)->items))),                     \
	 (vector)->items[(vector)->count] = (item), (void)(vector)->count++)

/* The last item takes the place of the one removed. */
#define vector_remove(vector, item) ((void)(*(item) = (vector)->items[--(vector)->count]))

#define vector_each(item, vector)                                \
	for (typeof(*(vector)->items) *(item) = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_free(vector) (free((vector)->items), *(vector) = (typeof(*(vector))){})

struct ids VECTOR(unsigned long long);

bool ids_contain(const struct ids *ids, unsigned long long id);
void ids_free(struct ids *ids);
