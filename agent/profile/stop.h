/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a profile changes about a stop. Nothing here does I/O or reads a clock. */
#pragma once

#include "policy/snapshot.h"
#include "profile/profile.h"

/* What a drain knows of the signal to come, apart from its options. */
struct stop_facts {
	bool is_ours; /* we will send it to the program, and no manager or shell trap comes between
		       */
	int own_signal; /* 0, or the signal that a unit or a container has settled */
	bool was_named; /* --profile names the profile, so it is no guess */
	bool is_alone;
	bool catches_signal;
};

/* How far a stop can go by a profile. Each includes the one before. */
enum reliance {
	RELIES_ON_NOTHING,
	RELIES_FOR_SIGNAL, /* the program gets the profile's signal */
	RELIES_FOR_SECOND_SIGNAL, /* it will act on that as the profile says */
	RELIES_FOR_WORK, /* it will have the time for that, so work can be left to it */
};

enum reliance profile_reliance(const struct profile *profile, const struct options *options,
			       const struct stop_facts *facts);

/* Whether a sample has work that began before `since_ns`, or that we can see come to an end. */
bool sample_has_work_to_await(const struct snapshot *seen, uint64_t since_ns);

/* Whether clients in TLS keep asking, and cannot be told to leave. */
bool sample_has_restless_clients(const struct snapshot *seen);

/* How long such clients are waited for, before they are left to a program with no profile. */
uint64_t handler_delay_ns(const struct options *options);

/* Whether a sample has work that is no guess, and has a client waiting. */
bool sample_has_known_work(const struct snapshot *seen);

/* The second signal is sent at `idle_ns` or later if there is no known work, and else at `last_ns`.
 */
struct second_signal_times {
	uint64_t idle_ns;
	uint64_t last_ns;
};

struct second_signal_times profile_second_signal_times(const struct profile *profile,
						       const struct options *options,
						       uint64_t signalled_ns, uint64_t kill_ns);
