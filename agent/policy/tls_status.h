/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which TLS library a target has, and what is being done with it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum tls_state {
	TLS_STATE_UNSURVEYED, /* its files have not been looked at yet */
	TLS_STATE_NO_LIBRARY,
	TLS_STATE_UNREADABLE, /* `reason` says why */
	TLS_STATE_READABLE, /* it is not probed: nobody has asked, or no connection needs it */
	TLS_STATE_ATTACHING,
	TLS_STATE_READING, /* at least one process is probed */
	TLS_STATE_FAILED, /* the library is readable, but `reason` kept the probes off */
	TLS_STATES
};

/* It is copied with the snapshot, so its pointers are to string constants. */
struct tls_status {
	enum tls_state state;
	const char *library; /* as in "OpenSSL"; NULL if there is none */
	char version[24]; /* empty if it is not known */
	/* Why it is not read. While it is, why some process is left out; empty if none is. */
	char reason[160];
	const char *uneditable; /* why its clients cannot be told to leave; NULL if they can */
	uint32_t probed_processes;
	bool is_surveying; /* the first search of its files has yet to end */
	bool is_attaching; /* some process is still waiting for probes */
	bool is_announcing; /* the probes that edit are attached too */
	bool serves_grpc;
};
