/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How the programs that stand in front of `follow` hand a packet on. */
#pragma once

#include "abi/shortcut.h"
#include "maps.h"

/* Indexed by enum packet_program. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, PACKET_PROGRAMS);
	__type(key, __u32);
	__type(value, __u32);
} packet_programs SEC(".maps") __weak;

/* Until this time, in jiffies, some connection may have an early request to adopt. */
__u64 early_requests_until __weak;

/* True if the client's bytes have been accepted, and no program has seen a payload. */
static __always_inline bool sock_may_adopt_request(struct bpf_sock *sk)
{
	struct tcp_sock *tp =
		bpf_jiffies64() < early_requests_until ? bpf_skc_to_tcp_sock(sk) : NULL;

	return tp && tp->bytes_received && !tp->bytes_acked && !parser_find(tp);
}
