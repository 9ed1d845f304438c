// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <sys/param.h>
#include <sys/syscall.h>

#include "policy/jobs_rules.h"

void evidence_clear(struct evidence *evidence)
{
	evidence->threads.count = 0;
	evidence->writes.count = 0;
	evidence->outbound.count = 0;
	evidence->servers.count = 0;
}

void evidence_free(struct evidence *evidence)
{
	vector_free(&evidence->threads);
	vector_free(&evidence->writes);
	vector_free(&evidence->outbound);
	ids_free(&evidence->servers);
}

void jobs_free(struct jobs *jobs)
{
	ids_free(&jobs->bystanders);
	ids_free(&jobs->unacked_inodes);
	ids_free(&jobs->graceful);
	ids_free(&jobs->fetchers);
	vector_free(&jobs->consumer_conns);
	vector_free(&jobs->chores.rounds);
	vector_free(&jobs->chores.files);
	ids_free(&jobs->chores.threads);
	vector_free(&jobs->processes);
	vector_free(&jobs->outbound);
	vector_free(&jobs->idle_fetches);
	vector_free(&jobs->dismissed);
}

void jobs_end_drain(struct jobs *jobs)
{
	jobs->bystanders.count = 0;
	jobs->chores.threads.count = 0;
	jobs->last_step = (struct found_work){};
}

static size_t threads_count_handlers(const struct evaluation *evaluation)
{
	size_t count = 0;

	vector_each(thread, &evaluation->evidence->threads)
		count += thread->syscall != SYS_accept && thread->syscall != SYS_accept4 &&
			 !thread_is_ignored(evaluation, thread);
	return count;
}

/*
 * A database's checkpoints, purges and vacuums can go on for minutes, and lose nothing when it is
 * stopped. Its clients' work shows as requests, unless they are on a Unix socket.
 */
static bool jobs_are_upkeep(const struct jobs *jobs, const struct snapshot *seen)
{
	return jobs->rule.is_database && !seen->counts.blind[BLIND_UNIX] &&
	       !seen->counts.work[WORK_UNIX];
}

void jobs_judge(struct jobs *jobs, const struct evidence *evidence, struct snapshot *seen)
{
	struct evaluation evaluation = {
		.jobs = jobs,
		.evidence = evidence,
		.seen = seen,
		.now_ns = seen->taken_ns,
		.has_requests = snapshot_requests(seen),
		.has_transactions = seen->counts.work[WORK_TRANSACTION],
		.is_all_upkeep = jobs_are_upkeep(jobs, seen),
	};

	jobs->dismissed.count = 0;
	jobs->has_only_upkeep = evaluation.is_all_upkeep;
	evaluation_list_processes(&evaluation);
	jobs->handlers = threads_count_handlers(&evaluation);
	checks_evaluate(&evaluation);
	cpu_evaluate(&evaluation);
	files_evaluate(&evaluation);
	upstreams_evaluate(&evaluation);
	consumers_evaluate(&evaluation);

	jobs->worked_ns = MAX(jobs->worked_ns, MAX(jobs->rule.asked_ns, seen->active_ns));
	if (evaluation.has_requests)
		jobs->worked_ns = evaluation.now_ns;
	else
		idle_evaluate(&evaluation, allowance_end_ns(&evaluation));

	vector_free(&jobs->processes);
	jobs->processes = evaluation.processes;
	jobs->sampled_ns = evaluation.now_ns;
}
