/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes a protocol's parser into a program that the packet program can reach by a tail call. */
#pragma once

#include "conn/storage.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline void packet_parser_run(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;
	struct parser *parser = sk ? parser_find(sk) : NULL;
	struct parser_call *call;

	if (!parser)
		return;
	call = skb->ingress_ifindex ? &parser->calls[true] : &parser->calls[false];
	driver_run(skb, parser, call,
		   driver_needs_rules(call) ? target_rules(call->chunk.target) : NULL);
}

/* The return value goes to source_run_parser()'s caller, and is not a verdict on the packet. */
#define DEFINE_PARSER_PROGRAM(name)             \
	SEC("cgroup_skb/ingress")               \
	int parse_##name(struct __sk_buff *skb) \
	{                                       \
		packet_parser_run(skb);         \
		return 0;                       \
	}
