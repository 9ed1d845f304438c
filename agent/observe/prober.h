/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The thread that surveys processes, loads the TLS programs and attaches probes, for all targets of
 * an observer. Any of that may take seconds, so the loop never waits for it: it leaves a demand
 * after each sample, and picks up the latest status before the next.
 */
#pragma once

#include "observe/probe_kit.h"
#include "policy/tls_demand.h"
#include "policy/tls_status.h"

struct prober;
struct prober_job;
struct tracker_bpf;

/* Returns NULL if there can be no thread. `tracker` must be loaded before a demand has probes. */
struct prober *prober_start(const struct tracker_bpf *tracker);

/* Ends all jobs, and does not wait. The thread may be using the tracker, so it destroys that too.
 */
void prober_stop(struct prober **stopped, struct tracker_bpf **tracker);

/* A job is for one target. Ending it takes out its probes. */
struct prober_job *prober_job_new(struct prober *prober);
void prober_job_end(struct prober_job **ended);

/* Replaces a demand that the thread has not begun on. It takes over the list of processes. */
void prober_job_demand(struct prober_job *job, struct tls_demand *demand);
struct tls_status prober_job_status(struct prober_job *job);

/* Returns what the thread has done for the job since the last call, for the caller to free. */
struct notes prober_job_take_notes(struct prober_job *job);
