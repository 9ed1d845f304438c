/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Judges Unix stream sockets, for the file iterator. */
#pragma once

#include "scan/scan.h"

static void unix_describe(struct unix_address *address, struct found_work *work)
{
	char *name = work->name;
	char *path = (void *)address + bpf_core_field_offset(struct unix_address, name) +
		     bpf_core_field_offset(struct sockaddr_un, sun_path);

	if (bpf_probe_read_kernel_str(name, sizeof(struct sockaddr_un) + 1, path) == 1) {
		name[0] = '@';
		bpf_probe_read_kernel_str(name + 1, sizeof(struct sockaddr_un), path + 1);
	}
}

static bool count_unix_listener(struct bpf_iter_meta *meta, struct counts *counts, struct sock *sk,
				struct socket_owner *held, struct finding *found)
{
	__u32 queued = BPF_CORE_READ(sk, sk_receive_queue.qlen);
	__u64 now_ns = bpf_ktime_get_ns();

	found->type = FOUND_LISTENER;
	found->listener.is_unix = true;
	found->listener.inode = sock_inode(sk);
	found->listener.ref.holder = held->holder;
	if (!report(meta, found))
		return false;

	held->since_ns = queued ? held->since_ns ?: now_ns : 0;
	if (!queued || held->ignored)
		return true;
	found->work = (struct found_work){
		.kind = WORK_QUEUED,
		.count = queued,
		.age_ns = now_ns - held->since_ns,
	};
	unix_describe(BPF_CORE_READ((struct unix_sock *)sk, addr), &found->work);
	if (!report_work(meta, counts, found))
		return false;
	counts->connections += queued;
	return true;
}

/* Returns WORK_KINDS if neither end has bytes to read. */
static __always_inline enum work_kind unix_queued_work(struct sock *sk)
{
	if (BPF_CORE_READ(sk, sk_receive_queue.qlen))
		return WORK_REQUEST;
	return BPF_CORE_READ(sk, sk_wmem_alloc.refs.counter) > 1 ? WORK_RESPONSE : WORK_KINDS;
}

/*
 * Nothing records who sent last on a Unix socket, so an accepted one is presumed busy for a while
 * after we last saw bytes on it. A client inside the target is exempt from that, because any work
 * that it does shows on the connection from its own client.
 */
static bool count_unix_connection(struct bpf_iter_meta *meta, struct counts *counts,
				  struct sock *sk, struct socket_owner *held, struct finding *found)
{
	struct unix_address *address = BPF_CORE_READ((struct unix_sock *)sk, addr);
	struct unix_sock *peer = (void *)BPF_CORE_READ((struct unix_sock *)sk, peer);
	const struct target_config *config = target_config(found->target);
	struct found_work *work = &found->work;
	__u64 now_ns = bpf_ktime_get_ns();
	bool unverified = false, is_outsider, is_idle;

	/* The accepted end shares its listener's address. A client has its own, or none. */
	if (!config || !address || !peer ||
	    (BPF_CORE_READ(address, refcnt.refs.counter) == 1 && BPF_CORE_READ(peer, addr)))
		return true;

	if (!held->since_ns)
		held->since_ns = held->active_ns = now_ns;
	/* A request may have come and been read between a watcher's samples. */
	if (config->draining && held->active_ns < config->asked_ns)
		held->active_ns = config->asked_ns;
	work->age_ns = now_ns - held->since_ns;
	work->pid = pid_for_agent(BPF_CORE_READ(sk, sk_peer_pid));
	is_outsider = sock_birth_target((struct sock *)peer) != found->target;

	work->kind = held->ignored ? WORK_KINDS : unix_queued_work(sk);
	if (work->kind != WORK_KINDS) {
		held->active_ns = now_ns;
	} else if (!held->ignored && !(BPF_CORE_READ(sk, sk_shutdown) & SEND_SHUTDOWN)) {
		unverified = !is_outsider || now_ns - held->active_ns >= config->unix_busy_ns;
		if (!unverified)
			work->kind = WORK_UNIX;
		else if (config->unverified_holds)
			work->kind = WORK_UNVERIFIED;
	}

	is_idle = work->kind == WORK_KINDS;
	unix_describe(address, work);
	if (is_idle ? unverified && is_outsider && !report_doubt(meta, counts, found) :
		      !report_work(meta, counts, found))
		return false;
	counts->blind[BLIND_UNIX] += unverified;
	counts->connections++;
	counts->idle += is_idle;
	return true;
}
