// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/broker_conn.h"

#include <string.h>
#include <sys/param.h>

#include "policy/syscalls.h"

enum broker_mode rules_broker_mode(const struct rules *rules, const struct endpoint *peer)
{
	for (size_t i = 0; i < BROKERS_MAX && rules->brokers[i].mode; i++)
		if (!memcmp(&rules->brokers[i].at, peer, sizeof(*peer)))
			return rules->brokers[i].mode;
	return BROKER_NONE;
}

enum broker_mode consumer_mode(const struct evaluation *evaluation,
			       const struct found_outbound *out)
{
	const struct process_view *process =
		process_view_find(&evaluation->processes, out->through.pid);

	if (!process || process->is_ignored)
		return BROKER_NONE;
	return rules_broker_mode(evaluation->jobs->rule.rules, &out->peer);
}

const struct consumer_conn *jobs_consumer_conn(const struct jobs *jobs, uint64_t cookie)
{
	vector_each(entry, &jobs->consumer_conns)
		if (entry->cookie == cookie)
			return &entry->state;
	return NULL;
}

struct consumer_conn consumer_state(const struct evaluation *evaluation,
				    const struct found_outbound *out)
{
	const struct consumer_conn *state = jobs_consumer_conn(evaluation->jobs, out->cookie);

	return state ? *state : (struct consumer_conn){};
}

bool evidence_attends(const struct evidence *evidence, const struct found_outbound *out)
{
	vector_each(thread, &evidence->threads)
		if (thread->pid == out->through.pid && syscall_waits_for_events(thread->syscall))
			return true;
	return out->is_awaited;
}

void consumer_note(struct evaluation *evaluation, const struct found_outbound *out,
		   const char *detail, bool holds)
{
	const struct process_view *process =
		process_view_find(&evaluation->processes, out->through.pid);
	struct found_work work = work_of(WORK_CONSUMER, process->pid, process->comm,
					 MIN(out->spoke_ago_ns, out->heard_ago_ns), detail);

	work.peer = out->peer;
	evaluation_note(evaluation, &work, holds);
}

bool consumer_presumed(const struct evaluation *evaluation, uint64_t since_ns)
{
	const struct job_rule *rule = &evaluation->jobs->rule;

	return evaluation->now_ns < time_after(MAX(since_ns, rule->asked_ns), rule->presume_ns);
}
