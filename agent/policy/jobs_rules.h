/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each job rule judges one sort of evidence, and adds the work that it finds to the snapshot. */
#pragma once

#include "policy/evaluation.h"

/* jobs_checks.c runs first, and marks the processes that check on their peers. */
void checks_evaluate(struct evaluation *evaluation);
bool request_only_reads(const struct outbound_request *request);
bool request_is_check(const struct evaluation *evaluation, const struct found_outbound *out);
/* Whether the same peer has been sent the same request line before, with a pause in between. */
bool request_is_repeated(const struct evaluation *evaluation, const struct found_outbound *out);

/* jobs_chores.c */
enum chore {
	CHORE_NOT,
	CHORE_PERHAPS, /* a server rewrites a small file */
	CHORE_RESULT, /* the write seems to store the result of a check */
	CHORE_HEALTH_FILE,
};

/* Call this once for each write, as it keeps their history. */
enum chore write_classify(struct evaluation *evaluation, const struct found_write *write);
bool file_is_chore(const struct evaluation *evaluation, const struct found_thread *thread);
bool sleep_is_chore(const struct evaluation *evaluation, const struct found_thread *thread);

/* jobs_cpu.c */
void cpu_evaluate(struct evaluation *evaluation);

/* jobs_files.c */
void files_evaluate(struct evaluation *evaluation);

/* jobs_upstreams.c */
void upstreams_evaluate(struct evaluation *evaluation);
/* Judges one connection on which the service may be waiting for a reply. */
void upstream_evaluate_wait(struct evaluation *evaluation, const struct found_outbound *out);

/* jobs_consumers.c, which leaves each sort of broker to jobs_push.c or jobs_pull.c */
void consumers_evaluate(struct evaluation *evaluation);
void push_evaluate(struct evaluation *evaluation, const struct found_outbound *out);
void pull_evaluate(struct evaluation *evaluation);

/* jobs_workers.c takes the place of those two if there is no --consumer. */
void workers_evaluate(struct evaluation *evaluation);
/* Whether the connection is in a fetch, held back or not, so that it is no ordinary upstream. */
bool worker_is_in_fetch(const struct jobs *jobs, const struct found_outbound *out);
/* Whether it is an idle pool's other connection to its broker, and is known to be owed nothing. */
bool worker_is_spare(const struct jobs *jobs, const struct evidence *evidence,
		     const struct found_outbound *out);
bool outbound_leads_to_redis(const struct found_outbound *out);
/* Whether it talks to Redis, but leaves the fetching to a child. */
bool process_supervises_worker(const struct evaluation *evaluation,
			       const struct process_view *process);

/* jobs_idle.c runs last, for what no other rule explains. --max-sleep runs out at `until_ns`. */
void idle_evaluate(struct evaluation *evaluation, uint64_t until_ns);
