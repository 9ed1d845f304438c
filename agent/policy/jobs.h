/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds jobs, which are work that no request shows. The scan only brings evidence. What that means
 * depends on earlier samples, which `struct jobs` remembers. Nothing here does I/O or reads a
 * clock.
 */
#pragma once

#include "abi/consumer.h"
#include "abi/rules.h"
#include "base/memory.h"
#include "policy/jobs_chores.h"
#include "policy/process_view.h"
#include "policy/snapshot.h"

struct job_rule {
	const struct rules *rules;
	uint64_t asked_ns;
	uint64_t max_sleep_ns;
	uint64_t presume_ns;
	uint64_t cpu_window_ns;
	double cpu_share; /* the CPU threshold, as a fraction of one core */
	bool is_database; /* its profile says that it serves a protocol with long transactions */
	/* This is false for `wait`, which is about to lift the gate anyway. */
	bool ends_fetches;
};

/* What the consumer gate knows of one connection. */
struct consumer_entry {
	uint64_t cookie;
	struct consumer_conn state;
};

struct consumer_entries VECTOR(struct consumer_entry);

/* What one sample found out about threads, files and outbound connections. */
struct evidence {
	struct VECTOR(struct found_thread) threads;
	struct VECTOR(struct found_write) writes;
	struct VECTOR(struct found_outbound) outbound;
	struct ids servers; /* processes that hold a listener */
};

struct outbound_view {
	uint64_t inode;
	uint64_t sent_bytes;
	uint64_t received_bytes;
	uint64_t unsent_since_ns;
	bool has_paused; /* the service sent, and then paused with no reply */
	bool is_one_way;
	bool is_downloading; /* more than a short message came since the last sample */
};

struct outbound_views VECTOR(struct outbound_view);

/* Something that a rule has looked at, and has found to be no work. */
struct dismissed {
	struct found_work work;
	const char *reason;
};

/* The history of one target's jobs. A zeroed one has seen no sample. */
struct jobs {
	struct job_rule rule;
	struct ids bystanders; /* pids of our callers, whose activity is not work */
	/* The number of threads that are outside accept(), and so could be serving a connection. */
	size_t handlers;
	struct consumer_entries consumer_conns; /* the consumer gate's view, before the sample */

	uint64_t sampled_ns;
	uint64_t worked_ns; /* the --max-sleep allowance runs from here */
	struct found_work last_step; /* the step of a job that set worked_ns */

	struct chores chores;
	struct process_views processes; /* sorted by pid */
	struct outbound_views outbound; /* sorted by inode */
	/* These fetches were waiting at the broker at the latest sample. */
	struct VECTOR(struct found_outbound) idle_fetches;
	struct ids graceful; /* workers that are known to handle the stop signal */
	bool has_stopped_a_fetch;
	bool finds_workers; /* the consumer gate was given no broker, and recognises fetches itself
			     */
	struct ids fetchers; /* threads that have been seen to fetch from a queue */
	__u32 recalled_queues; /* what the threads had last popped before the gate saw a pop, or 0
				*/
	struct endpoint
		stalled_broker; /* port 0, or whose commands are stuck behind a held fetch */
	bool has_only_idle_pools; /* each thread that takes jobs is in a fetch, and nothing else
				     runs */
	/* Besides, no thread of those pools can have been missed, so the target has no job. */
	bool is_known_idle;
	/* The inodes of connections that had an unacknowledged delivery when the gate closed. */
	struct ids unacked_inodes;

	/* These are for --verbose. The last two are of the latest sample. */
	bool keeps_dismissed;
	bool has_only_upkeep;
	struct VECTOR(struct dismissed) dismissed;
};

void evidence_clear(struct evidence *evidence);
void evidence_free(struct evidence *evidence);
void jobs_free(struct jobs *jobs);

/* Forgets the pids that only a drain keeps up to date. They may be reused before the next one. */
void jobs_end_drain(struct jobs *jobs);

/* Adds the jobs to `seen`, which must have the requests already. */
void jobs_judge(struct jobs *jobs, const struct evidence *evidence, struct snapshot *seen);

/* Whether, at the latest sample, each worker that fetches was graceful and had no other thread. */
bool jobs_shutdown_awaits_fetch(const struct jobs *jobs);
/* Whether each was graceful, and had several threads blocked in a fetch or no other thread. */
bool jobs_shutdown_awaits_pool(const struct jobs *jobs);
/* Whether the main thread of a worker that fetches is in a sleep that is too long for a poll. */
bool jobs_shutdown_sleeps(const struct jobs *jobs, const struct evidence *evidence);

/* Returns NULL if the consumer gate has no state for the socket with that cookie. */
const struct consumer_conn *jobs_consumer_conn(const struct jobs *jobs, uint64_t cookie);
/* Whether the connection is in a young fetch at the broker, or in a command that may be one. */
bool worker_expects_message(const struct jobs *jobs, const struct found_outbound *out);
/* Whether a thread is blocked on the connection, or an event loop of its process is waiting. */
bool evidence_attends(const struct evidence *evidence, const struct found_outbound *out);

enum broker_mode rules_broker_mode(const struct rules *rules, const struct endpoint *peer);

/* Lists each upstream that has sent bytes: a target with no listener may get jobs from any. */
void jobs_list_doubts(const struct jobs *jobs, const struct evidence *evidence,
		      struct works *doubts);
