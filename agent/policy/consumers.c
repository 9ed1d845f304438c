// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Connections to a broker named by --consumer: has intake stopped, and is the last job done? */
#include <string.h>
#include <sys/param.h>

#include "policy/jobs_private.h"

enum intake_mode rules_broker_mode(const struct rules *rules, const struct endpoint *peer)
{
	for (size_t i = 0; i < BROKERS_MAX && rules->brokers[i].mode; i++)
		if (!memcmp(&rules->brokers[i].at, peer, sizeof(*peer)))
			return rules->brokers[i].mode;
	return INTAKE_NONE;
}

struct intake_state consumer_state(const struct hearing *hearing, const struct found_outbound *out)
{
	vector_each(note, &hearing->jobs->intakes)
		if (note->cookie == out->cookie)
			return note->state;
	return (struct intake_state){};
}

void consumer_note(struct hearing *hearing, const struct found_outbound *out, const char *detail,
		   bool holds)
{
	const struct process_view *process =
		process_view_find(&hearing->processes, out->through.pid);
	struct found_work work = work_of(WORK_CONSUMER, process->pid, process->comm,
					 MIN(out->spoke_ago_ns, out->heard_ago_ns), detail);

	work.peer = out->peer;
	hearing_note(hearing, &work, holds);
}

bool consumer_presumed(const struct hearing *hearing, uint64_t since_ns)
{
	const struct job_rule *rule = &hearing->jobs->rule;

	return hearing->now_ns < time_after(MAX(since_ns, rule->asked_ns), rule->presume_ns);
}

enum intake_mode consumer_mode(const struct hearing *hearing, const struct found_outbound *out)
{
	const struct process_view *process =
		process_view_find(&hearing->processes, out->through.pid);

	if (!process || process->is_ignored)
		return INTAKE_NONE;
	return rules_broker_mode(hearing->jobs->rule.rules, &out->peer);
}

void consumers_weigh(struct hearing *hearing)
{
	vector_each(note, &hearing->jobs->intakes)
		hearing->seen->active_ns = MAX(hearing->seen->active_ns, note->state.worked_ns);

	vector_each(out, &hearing->evidence->outbound) {
		enum intake_mode mode = consumer_mode(hearing, out);

		hearing->seen->broker_connections += mode != INTAKE_NONE;
		if (mode && out->is_foreign)
			consumer_note(hearing, out, "connected in another cgroup, out of reach, to",
				      true);
		else if (mode == INTAKE_PUSH)
			push_weigh(hearing, out);
	}
	pull_weigh(hearing);
}
