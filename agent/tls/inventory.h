/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The TLS libraries of a target, and what could be done with each, for `status` and `doctor`. */
#pragma once

#include "base/text.h"
#include "policy/process_list.h"
#include "tls/survey.h"

/* What keeps this process, on this kernel, from doing so to any library. Each may be NULL. */
struct tls_obstacles {
	const char *reading;
	const char *editing;
	const char *returning; /* keeps off return probes, which every library but Go's needs */
};

struct tls_entry {
	const char *library;
	char version[24]; /* empty if it is not known */
	char *path; /* untrusted text; NULL if the entry is about processes that were not seen into
		     */
	bool needs_return_probes;
	bool can_read;
	bool can_announce;
	struct string reason; /* why it cannot be read, or else why it cannot announce, or empty */
};

struct tls_inventory VECTOR(struct tls_entry);

/* Adds the libraries among the files of one process, unless they are listed already. */
void tls_inventory_add(struct tls_inventory *inventory, const struct tls_files *files,
		       bool has_shadow_stack);

/* Adds those of each process that is not spared. It attaches nothing, and gives up after 1 s. */
void tls_inventory_take(struct tls_inventory *inventory, const struct process_list *processes);

void tls_inventory_restrict(struct tls_inventory *inventory, struct tls_obstacles obstacles);
void tls_inventory_free(struct tls_inventory *inventory);
