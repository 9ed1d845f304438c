/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "maps.h"

/* True if the service closed the socket before writing the whole length that it had promised. */
static bool response_is_cut_short(struct tcp_sock *tp, const struct summary *summary)
{
	const struct parser *parser = parser_find(tp);

	if (((struct sock_common *)tp)->skc_state != BPF_TCP_FIN_WAIT1 || !parser || parser->depth)
		return false;
	return summary->promises_length && parser->server.is_work && tp->write_seq != tp->snd_nxt &&
	       parser->server.skip_bytes >= tp->write_seq - parser->server.next_seq;
}
