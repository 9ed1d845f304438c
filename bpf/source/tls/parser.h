/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes a protocol's parser into a program that a probe can reach by a tail call. */
#pragma once

#include "conn/storage.h"
#include "source/tls/session.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline void plaintext_parser_run(source_t *regs)
{
	const struct tls_thread *thread = tls_thread_find();
	struct tls_session *session;
	struct parser_call *call;

	if (!thread)
		return;
	session = tls_session_find(thread->parses_read ? &thread->read.key : &thread->write.key);
	if (!session)
		return;
	call = thread->parses_read ? &session->parser.calls[true] : &session->parser.calls[false];
	/* Only a gate classifies a chunk, and plaintext cannot be held back. */
	call->result = driver_feed(regs, &session->parser, call,
				   driver_needs_rules(call) ? target_rules(session->target) : NULL);
}

#define DEFINE_PARSER_PROGRAM(name)         \
	SEC("uprobe")                       \
	int parse_##name(source_t *regs)    \
	{                                   \
		plaintext_parser_run(regs); \
		return 0;                   \
	}
