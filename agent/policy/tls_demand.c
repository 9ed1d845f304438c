// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "policy/tls_demand.h"

#include <sys/param.h>

#include "abi/tls.h"
#include "base/auto.h"

/* PostgreSQL and PgBouncer, MySQL, Redis and its TLS port, memcached, AMQP, NATS and MQTT. */
static const uint16_t database_ports[] = { 5432, 6432, 3306, 6379, 6380, 11211, 5671, 4222, 8883 };

static int process_compare(const void *one, const void *other)
{
	return ((const struct tls_process *)one)->pid - ((const struct tls_process *)other)->pid;
}

static struct tls_process *process_find(const struct tls_demand *demand, pid_t pid)
{
	return bsearch(&(struct tls_process){ .pid = pid }, demand->processes.items,
		       demand->processes.count, sizeof(struct tls_process), process_compare);
}

static void processes_list(struct tls_demand *demand, const struct evidence *evidence)
{
	demand->processes.count = 0;
	vector_each(thread, &evidence->threads)
		if (thread->tid == thread->pid)
			vector_append(&demand->processes,
				      ((struct tls_process){
					      .pid = (pid_t)thread->pid,
					      .tid = thread->is_exiting ? 0 : (pid_t)thread->pid,
					      .start_ns = thread->start_ns,
				      }));
	if (!demand->processes.count)
		return;
	qsort(demand->processes.items, demand->processes.count, sizeof(struct tls_process),
	      process_compare);
	vector_each(thread, &evidence->threads) {
		struct tls_process *process = process_find(demand, (pid_t)thread->pid);

		if (process && !process->tid && thread->tid != thread->pid)
			process->tid = (pid_t)thread->tid;
	}
}

static void need_raise(struct tls_demand *demand, __u32 pid, enum tls_need need, bool serves)
{
	struct tls_process *process = process_find(demand, (pid_t)pid);

	if (!process)
		return;
	process->need = MAX(process->need, need);
	process->serves |= serves;
}

static bool may_be_encrypted_session(const struct found_outbound *outbound)
{
	if (outbound->is_encrypted)
		return true;
	/* A connection that has been silent since the attach can be told only by its port. */
	if (outbound->protocol || outbound->recall ||
	    !tls_handshake_fits(outbound->sent_bytes, outbound->received_bytes))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(database_ports); i++)
		if (outbound->peer.port == database_ports[i])
			return true;
	return false;
}

enum tls_need tls_demand_fill(struct tls_demand *demand, const struct evidence *evidence,
			      const struct tls_holders *holders, bool expects_new_clients)
{
	enum tls_need for_listener = expects_new_clients ? TLS_NEED_FOR_LISTENER : TLS_NEED_SURVEY;
	enum tls_need greatest = TLS_NEED_NOTHING;

	processes_list(demand, evidence);
	if (!demand->processes.count)
		return TLS_NEED_NOTHING;
	vector_each(pid, &evidence->servers)
		need_raise(demand, *pid, TLS_NEED_SURVEY, true);
	vector_each(holder, holders)
		need_raise(demand, holder->pid,
			   holder->only_listens ? for_listener : TLS_NEED_FOR_CONNECTION, true);
	vector_each(outbound, &evidence->outbound)
		if (may_be_encrypted_session(outbound))
			need_raise(demand, outbound->through.pid, TLS_NEED_FOR_CONNECTION, false);
	vector_each(process, &demand->processes)
		greatest = MAX(greatest, process->need);
	return greatest;
}
