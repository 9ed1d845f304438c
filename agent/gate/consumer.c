// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gate/consumer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/log.h"
#include "gate/gate.h"
#include "observe/consumer_slot.h"
#include "sys/borrow.h"
#include "sys/diag.h"
#include "sys/netns.h"

struct consumer_gate {
	struct target *target;
	struct consumer_slot *slot;
	unsigned int users;
	struct namespaces namespaces; /* a socket can be destroyed only from inside its own */
	bool lacks_namespace;
	LIST_ENTRY(consumer_gate) link;
};

static LIST_HEAD(, consumer_gate) gates;

static bool rules_pull(const struct rules *rules)
{
	for (size_t i = 0; i < BROKERS_MAX; i++)
		if (rules->brokers[i].mode == BROKER_PULL)
			return true;
	return false;
}

int consumer_gate_new(struct consumer_gate **made, struct target *target, const struct rules *rules)
{
	int err = rules_pull(rules) ? diag_probe_destroy() : 0;
	struct consumer_slot *slot;

	err = err ?: consumer_slot_claim(&slot, target, rules);
	if (err)
		return err;
	*made = NEW(struct consumer_gate);
	**made = (struct consumer_gate){ target, slot, .users = 1 };
	LIST_INSERT_HEAD(&gates, *made, link);
	return 0;
}

struct consumer_gate *consumer_gate_share(const struct target *target)
{
	struct consumer_gate *gate;

	LIST_FOREACH(gate, &gates, link)
	{
		if (gate->target == target) {
			gate->users++;
			break;
		}
	}
	return gate;
}

bool consumer_gate_fits(const struct consumer_gate *gate, const struct rules *rules)
{
	return !memcmp(gate->slot->brokers, rules->brokers, sizeof(rules->brokers));
}

void consumer_gate_set(struct consumer_gate *gate, enum consumer_gate_state state)
{
	gate->slot->state = state;
}

void consumer_gate_set_deadline(struct consumer_gate *gate, uint64_t deadline_ns)
{
	gate->slot->expires_ns = gate_expiry_ns(deadline_ns);
}

const struct consumer_slot *consumer_gate_slot(const struct consumer_gate *gate)
{
	return gate->slot;
}

bool consumer_gate_is_in_use(const struct consumer_gate *gate)
{
	return gate && (!gate->slot->finds_workers || gate->slot->has_conns);
}

const char *consumer_gate_hazard(const struct consumer_gate *gate)
{
	static bool can_destroy, has_probed;

	can_destroy = has_probed ? can_destroy : !diag_probe_destroy();
	has_probed = true;
	if (!can_destroy)
		return "this kernel cannot withdraw a fetch: that takes CONFIG_INET_DIAG_DESTROY";
	return gate->lacks_namespace ? "its network namespace is out of reach" : NULL;
}

static const struct found_outbound *owner_find(const struct target *target, uint64_t cookie)
{
	vector_each(out, &target_findings(target)->evidence.outbound)
		if (out->cookie == cookie)
			return out;
	return NULL;
}

static bool namespace_is_open(const struct consumer_gate *gate, __u32 inode)
{
	vector_each(netns, &gate->namespaces)
		if (netns->inode == inode)
			return true;
	return false;
}

/* This cannot wait for a fetch, as the worker may be gone by the sample after that. */
static void namespaces_open(struct consumer_gate *gate)
{
	const struct rules *rules = target_rules(gate->target);

	gate->lacks_namespace = false;
	vector_each(out, &target_findings(gate->target)->evidence.outbound) {
		int fd;

		if (namespace_is_open(gate, out->netns) ||
		    (!gate->slot->finds_workers && !rules_broker_mode(rules, &out->peer)))
			continue;
		fd = netns_open(&(struct found_netns){ out->netns, out->through });
		if (fd >= 0)
			vector_append(&gate->namespaces,
				      ((struct netns){ .inode = out->netns, .fd = fd }));
		gate->lacks_namespace |= fd < 0 && fd != -ESRCH;
	}
}

/* Returns true if the socket is known to be gone. */
static bool socket_destroy(const struct consumer_gate *gate, const struct consumer_entry *conn)
{
	bool is_gone = true;

	vector_each(netns, &gate->namespaces)
		is_gone &= !diag_destroy(netns->fd, &conn->state.name, conn->cookie);
	return is_gone;
}

static bool conn_has_fetch(const struct consumer_entry *conn)
{
	return conn->state.mode == BROKER_PULL && conn->state.holds;
}

int consumer_gate_sample(struct consumer_gate *gate, uint64_t since_ns)
{
	struct target *target = gate->target;
	int err;

	consumer_slot_select(target, gate->slot);
	err = target_sample(target, since_ns);
	if (gate->slot->is_incomplete)
		target_mark_incomplete(target, "it has too many connections to its broker");
	if (err)
		return err;
	namespaces_open(gate);
	if (gate->lacks_namespace && !gate->slot->finds_workers)
		target_mark_incomplete(target, "one of its network namespaces is out of reach");

	vector_each(conn, &target_jobs(target)->consumer_conns) {
		if (owner_find(target, conn->cookie))
			continue;
		if (conn_has_fetch(conn) && !socket_destroy(gate, conn))
			target_mark_incomplete(target,
					       "a closed socket's fetch cannot be withdrawn");
		else
			consumer_slot_forget(target, gate->slot, conn->cookie);
	}
	return 0;
}

static bool fetch_is_unattended(const struct target *target, const struct consumer_entry *conn)
{
	const struct found_outbound *out = owner_find(target, conn->cookie);

	return out && conn->state.holds_fetch && out->state == TCP_ESTABLISHED &&
	       !evidence_attends(&target_findings(target)->evidence, out);
}

bool consumer_gate_holds_unattended(const struct consumer_gate *gate)
{
	vector_each(conn, &target_jobs(gate->target)->consumer_conns)
		if (fetch_is_unattended(gate->target, conn))
			return true;
	return false;
}

void consumer_gate_withdraw_unattended(struct consumer_gate *gate)
{
	vector_each(conn, &target_jobs(gate->target)->consumer_conns)
		if (fetch_is_unattended(gate->target, conn))
			socket_destroy(gate, conn);
}

static int outbound_borrow(const struct found_outbound *out)
{
	AUTO_CLOSE int fd = socket_borrow(&out->through);
	struct stat info;

	if (fd < 0)
		return errno == EPERM ? -EPERM : -ESRCH;
	/* The descriptor may have been reused since the sample. */
	return !fstat(fd, &info) && info.st_ino == out->inode ? fd_take(&fd) : -ESRCH;
}

int consumer_gate_end_fetch(const struct found_outbound *out)
{
	AUTO_CLOSE int fd = outbound_borrow(out);

	if (fd == -EPERM)
		return fail(fd, "cannot end a waiting fetch: missing CAP_SYS_PTRACE. Run as root.");
	/* The broker gives up on the fetch, and a reply that is on its way still arrives. */
	if (fd >= 0)
		shutdown(fd, SHUT_WR);
	return 0;
}

/* Retransmit now: TCP's backoff has grown while the fetch was held. */
static void fetches_retransmit(const struct target *target)
{
	vector_each(conn, &target_jobs(target)->consumer_conns) {
		const struct found_outbound *out = owner_find(target, conn->cookie);
		AUTO_CLOSE int fd = out && conn_has_fetch(conn) ? outbound_borrow(out) : -1;
		int corked = 1;

		if (fd >= 0)
			getsockopt(fd, IPPROTO_TCP, TCP_CORK, &corked,
				   &(socklen_t){ sizeof(corked) });
		if (!corked)
			setsockopt(fd, IPPROTO_TCP, TCP_CORK, &corked, sizeof(corked));
	}
}

void consumer_gate_set_recalled(struct consumer_gate *gate, __u32 queues)
{
	if (!gate->slot->has_conns)
		gate->slot->recalled_queues = queues;
}

void consumer_gate_set_watching(struct consumer_gate *gate, bool only_watches)
{
	bool opens = only_watches && !gate->slot->only_watches;

	gate->slot->only_watches = only_watches;
	if (opens)
		fetches_retransmit(gate->target);
}

bool consumer_gate_is_open(const struct consumer_gate *gate)
{
	return gate->slot->state == CONSUMER_OPEN;
}

void consumer_gate_open(struct consumer_gate *gate)
{
	consumer_gate_set(gate, CONSUMER_OPEN);
	fetches_retransmit(gate->target);
}

void consumer_gate_free(struct consumer_gate **freed)
{
	struct consumer_gate *gate = *freed;

	*freed = NULL;
	if (!gate || --gate->users)
		return;
	LIST_REMOVE(gate, link);
	if (consumer_gate_is_in_use(gate))
		consumer_gate_sample(gate, clock_now_ns());
	consumer_slot_release(gate->target, gate->slot);
	fetches_retransmit(gate->target);
	target_forget_consumers(gate->target);
	vector_each(netns, &gate->namespaces)
		close(netns->fd);
	vector_free(&gate->namespaces);
	free(gate);
}
