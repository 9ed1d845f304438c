/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sums up the TCP sockets that a target serves on, so that the agent can tell if any has changed.
 */
#pragma once

#include "scan/scan.h"

static __always_inline __u64 digest_mix(__u64 digest, __u64 value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15ULL;
	return digest ^ digest >> 32;
}

static __noinline void digest_add(struct counts *counts, struct sock *sk)
{
	struct inet_connection_sock *icsk = (struct inet_connection_sock *)sk;
	__u32 state = BPF_CORE_READ(sk, __sk_common.skc_state);
	__u64 digest = digest_mix(sock_inode(sk), state);
	struct tcp_sock *tp = (struct tcp_sock *)sk;

	if (BPF_CORE_READ(sk, sk_protocol) != IPPROTO_TCP) {
		/* MPTCP keeps its counts in the subflows, so it must always seem to have changed.
		 */
		digest = digest_mix(digest, sample);
	} else if (state == BPF_TCP_LISTEN) {
		digest = digest_mix(digest, BPF_CORE_READ(sk, sk_ack_backlog));
		digest = digest_mix(digest, BPF_CORE_READ(icsk, icsk_accept_queue.qlen.counter));
	} else {
		digest = digest_mix(digest, BPF_CORE_READ(tp, rcv_nxt));
		digest = digest_mix(digest, BPF_CORE_READ(tp, write_seq));
	}
	counts->tcp_digest += digest;
	counts->tcp_held += state != BPF_TCP_LISTEN;
}
