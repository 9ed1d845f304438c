/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Loads the protocols' parser programs, each an object of its own, for one source of bytes. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>

#include "abi/protocols.h"

struct tracker_bpf;

struct parser_source {
	const struct bpf_object *object; /* loaded; the parsers share its maps */
	const struct bpf_map *programs; /* where it looks for its tail calls */
	bool is_plaintext;
	enum bpf_attach_type attach_type; /* for plaintext: a tail call's two ends must agree */
};

struct parser_source packet_source(const struct tracker_bpf *tracker);

/* Any thread may call these, and loading a parser again does no harm. They set no failure text. */
int parser_load(struct parser_source source, __u32 protocol);

/* A parser that fails does not keep the others from loading. `is_cancelled` may be NULL. */
int parsers_load(struct parser_source source, enum protocol_role role,
		 const _Atomic bool *is_cancelled);

/* Takes the object files of the packet program's parsers out of memory, once they are loaded. */
void parsers_evict(void);
