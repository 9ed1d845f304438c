// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Makes the edits that a parser has planned. A cgroup program may not write to a packet,
 * so this runs at tc egress, where the packet still knows its socket and is not yet segmented.
 */
#include "maps.h"

#include <linux/pkt_cls.h>

#include "source/segment.h"

/* Returns the IP header's offset: after an Ethernet header, or 0 on a tunnel. -1 if neither. */
static int network_offset(struct __sk_buff *skb)
{
	__u64 wanted[2], found[2];

	if (bpf_skb_load_bytes_relative(skb, 0, wanted, sizeof(wanted), BPF_HDR_START_NET))
		return -1;
	for (int offset = ETH_HLEN; offset >= 0; offset -= ETH_HLEN)
		if (!bpf_skb_load_bytes(skb, offset, found, sizeof(found)) &&
		    found[0] == wanted[0] && found[1] == wanted[1])
			return offset;
	return -1;
}

/*
 * Writing makes a private copy first, so the socket's queue and the page cache stay as they are.
 * The checksum helper does nothing if the device or the kernel will compute the sum later.
 */
__noinline int edit_write_byte(struct __sk_buff *skb, const struct segment *segment, __u32 seq,
			       __u8 byte)
{
	__u32 at, shift;
	__u8 was = 0;

	if (!segment || seq - segment->seq >= segment->payload_bytes)
		return 0;
	at = skb->len - segment->payload_bytes + (seq - segment->seq);
	shift = (at - segment->tcp_offset) % 2 * 8;
	return bpf_skb_load_bytes(skb, at, &was, 1) || bpf_skb_store_bytes(skb, at, &byte, 1, 0) ||
	       bpf_l4_csum_replace(skb, segment->tcp_offset + offsetof(struct tcphdr, check),
				   was << shift, byte << shift, sizeof(__sum16));
}

struct rewrite {
	struct __sk_buff *skb;
	const struct segment *segment;
	const struct edit *edit;
	bool failed;
};

static long rewrite_step(__u64 index, struct rewrite *rewrite)
{
	if (!edit_write_byte(rewrite->skb, rewrite->segment, rewrite->edit->line.seq + index,
			     edit_byte(rewrite->edit, index)))
		return 0;
	rewrite->failed = true;
	return 1;
}

/* A retransmission may split the line anywhere, so each byte is placed by its sequence number. */
static bool edit_apply(struct __sk_buff *skb, const struct segment *segment,
		       const struct edit *edit)
{
	struct rewrite rewrite = { skb, segment, edit, false };

	bpf_loop(edit->line.bytes, rewrite_step, &rewrite, 0);
	return !rewrite.failed;
}

SEC("tc")
int announce_close(struct __sk_buff *skb)
{
	struct bpf_sock *sk = packet_sock(skb);
	bool has_fallback, has_keep_alive;
	struct bpf_tcp_sock *tp;
	struct segment segment = {};
	struct parser *parser;
	int offset;

	parser = sk ? parser_find(sk) : NULL;
	/* An edit that is planned for plaintext would damage the records that carry it. */
	tp = parser && !parser->inner.has_been_read ? bpf_tcp_sock(sk) : NULL;
	if (!tp)
		return TC_ACT_UNSPEC;
	has_fallback = tp->bytes_acked < parser->close.fallback.until_bytes;
	has_keep_alive = tp->bytes_acked < parser->close.keep_alive.until_bytes;
	if (!has_fallback && !has_keep_alive)
		return TC_ACT_UNSPEC;
	offset = network_offset(skb);
	if (offset < 0 || !segment_parse(skb, offset, &segment))
		return TC_ACT_UNSPEC;

	/* Drop a packet that is only partly edited. TCP will send it again. */
	if ((has_fallback && !edit_apply(skb, &segment, &parser->close.fallback)) ||
	    (has_keep_alive && !edit_apply(skb, &segment, &parser->close.keep_alive)))
		return TC_ACT_SHOT;
	parser->close.sent = true;
	return TC_ACT_UNSPEC;
}
