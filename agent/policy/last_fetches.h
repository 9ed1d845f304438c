/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows the fetches that were waiting at the broker at the signal, to see if they bring a job. */
#pragma once

#include "policy/jobs.h"

struct last_fetch {
	uint64_t cookie;
	__u32 received_bytes; /* its reply begins here */
	bool brought_nothing;
};

struct last_fetches VECTOR(struct last_fetch);

/* Call this at each sample before the signal. It keeps none if the target may have a job. */
void last_fetches_note(struct last_fetches *fetches, const struct jobs *jobs);
/* Call this at each later sample. `seen` is the last from before the signal. */
void last_fetches_review(struct last_fetches *fetches, const struct jobs *jobs,
			 struct snapshot *seen);
