/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The TCP header of a packet at a cgroup hook, where the data starts at the IP header. */
#pragma once

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/tcp.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "abi/endpoint.h"

#define PACKET_DROP 0
#define PACKET_PASS 1

#define IPV6_EXTENSIONS_MAX 4

struct segment {
	struct endpoint source;
	struct endpoint dest;
	__u32 seq;
	__u32 payload_bytes;
	bool opens; /* SYN without ACK */
};

/* These two return the offset of the TCP header, or 0. */
static __always_inline __u32 segment_parse_v4(struct __sk_buff *skb, struct segment *segment)
{
	struct iphdr ip;

	if (bpf_skb_load_bytes(skb, 0, &ip, sizeof(ip)) || ip.protocol != IPPROTO_TCP)
		return 0;
	segment->source = endpoint_v4(ip.saddr, 0);
	segment->dest = endpoint_v4(ip.daddr, 0);
	return ip.ihl * 4;
}

static __always_inline __u32 segment_parse_v6(struct __sk_buff *skb, struct segment *segment)
{
	struct ipv6_opt_hdr extension;
	__u32 offset = sizeof(struct ipv6hdr);
	struct ipv6hdr ip;

	if (bpf_skb_load_bytes(skb, 0, &ip, sizeof(ip)))
		return 0;
	__builtin_memcpy(segment->source.addr, &ip.saddr, sizeof(ip.saddr));
	__builtin_memcpy(segment->dest.addr, &ip.daddr, sizeof(ip.daddr));

	extension.nexthdr = ip.nexthdr;
	for (int i = 0; i < IPV6_EXTENSIONS_MAX && extension.nexthdr != IPPROTO_TCP; i++) {
		if (bpf_skb_load_bytes(skb, offset, &extension, sizeof(extension)))
			return 0;
		offset += (extension.hdrlen + 1) * 8;
	}
	return extension.nexthdr == IPPROTO_TCP ? offset : 0;
}

static __always_inline bool segment_parse(struct __sk_buff *skb, struct segment *segment)
{
	__u32 offset = skb->protocol == bpf_htons(ETH_P_IP) ? segment_parse_v4(skb, segment) :
							      segment_parse_v6(skb, segment);
	struct tcphdr tcp;

	if (!offset || bpf_skb_load_bytes(skb, offset, &tcp, sizeof(tcp)))
		return false;
	segment->source.port = bpf_ntohs(tcp.source);
	segment->dest.port = bpf_ntohs(tcp.dest);
	segment->seq = bpf_ntohl(tcp.seq);
	segment->payload_bytes = skb->len - offset - tcp.doff * 4;
	segment->opens = tcp.syn && !tcp.ack;
	return true;
}

static __always_inline struct bpf_sock *packet_sock(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;

	return sk ? bpf_sk_fullsock(sk) : NULL;
}
