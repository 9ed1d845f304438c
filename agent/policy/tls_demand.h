/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides, from a sample, which of a target's processes are worth probing. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"
#include "options/options.h"
#include "policy/jobs.h"

struct tls_holders VECTOR(struct found_tls_holder);

/* The greater need is served first. */
enum tls_need {
	TLS_NEED_NOTHING, /* it has no socket of interest */
	TLS_NEED_SURVEY, /* the report is to name its library */
	TLS_NEED_FOR_LISTENER, /* an encrypted connection may still come */
	TLS_NEED_FOR_CONNECTION,
};

struct tls_process {
	pid_t pid;
	pid_t tid; /* its main thread, or its oldest if that has exited */
	uint64_t start_ns; /* tells it from a later process with the same pid */
	enum tls_need need;
	bool serves; /* it holds a listener or an inbound connection */
};

struct tls_demand {
	enum tls_mode mode;
	uint64_t since_ns; /* target_config.tls_since_ns; nothing is probed while it is 0 */
	struct VECTOR(struct tls_process) processes; /* sorted by pid */
};

/* Replaces the list of processes. Returns the greatest need. */
enum tls_need tls_demand_fill(struct tls_demand *demand, const struct evidence *evidence,
			      const struct tls_holders *holders, bool expects_new_clients);
