/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tries the BPF programs and the gates on a dummy service, by the calls that a drain makes. */
#pragma once

#include "base/text.h"
#include "cli/dummy.h"
#include "gate/gate.h"
#include "observe/tls_trial.h"
#include "tls/inventory.h"

/* A check returns this if nothing failed, but it could not be done. failure_text() says why. */
#define NOT_TRIED 1

struct trial {
	struct dummy dummy;
	struct options options;
	struct observer *observer;
	struct target *target;
	struct gate *gate;
	struct string obstacle; /* why nothing can be tried on the dummy; empty if it can */
	struct tls_trial *tls;
	struct string reading_problem; /* these three are empty unless their check has failed */
	struct string editing_problem;
	struct string returning_problem;
};

/* It has the conditions of dummy_start(). */
void trial_begin(struct trial *trial);
void trial_end(struct trial *trial);

/* The gates need the sample that the first of these takes. */
int trial_check_programs(struct trial *trial);
int trial_check_tcp_gate(struct trial *trial);
int trial_check_unix_gate(struct trial *trial);

/* These need the programs too, and the second needs the first. Nothing is written to a process. */
int trial_check_tls_read(struct trial *trial);
int trial_check_tls_announce(struct trial *trial);
struct tls_obstacles trial_tls_obstacles(const struct trial *trial);
