/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The maps that parser programs share with the rest. Without kernel types, a parser loads fast. */
#pragma once

#include "abi/rules.h"
#include "abi/target.h"
#include "conn/parser.h"

/* A parser is ten times the size of a struct conn, so it is created only at the first payload. */
struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct parser);
} parsers SEC(".maps") __weak;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TARGETS_MAX);
	__type(key, __u64);
	__type(value, struct rules);
} rules_map SEC(".maps") __weak;

static __always_inline struct parser *parser_find(void *sk)
{
	return bpf_sk_storage_get(&parsers, sk, NULL, 0);
}

static __always_inline struct parser *parser_create(void *sk)
{
	return bpf_sk_storage_get(&parsers, sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
}

static __always_inline const struct rules *target_rules(__u64 target)
{
	return bpf_map_lookup_elem(&rules_map, &target);
}
