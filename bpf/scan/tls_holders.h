/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the agent which processes may have use for TLS probes. */
#pragma once

#include "scan/scan.h"

#define HOLDER_SLOTS 256

static __always_inline bool port_is_clear_text(__u64 target, __u16 port)
{
	const struct target_counters *counters = target_counters(target);

	return counters && counters->http_ports[port % PORT_SLOTS] == port;
}

/* Call this before the start of the finding is filled in, as it borrows that. */
static __always_inline bool report_tls_holder(struct bpf_iter_meta *meta, struct finding *found,
					      __u32 pid, bool only_listens)
{
	/* Each iterator has its own, so that a process is not reported for each of its sockets. */
	static __u64 reported[HOLDER_SLOTS];
	__u64 *slot = &reported[pid % HOLDER_SLOTS], stamp = sample << 32 | pid;

	if (*slot == stamp)
		return true;
	found->type = FOUND_TLS_HOLDER;
	found->tls_holder = (struct found_tls_holder){ pid, only_listens };
	if (!report(meta, found))
		return false;
	found->tls_holder = (struct found_tls_holder){};
	*slot = stamp;
	return true;
}
