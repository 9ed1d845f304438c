// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Census, second pass, over the files of one process. A socket belongs to whoever holds it: its
 * cgroup is merely the one that its listener was made in. TCP sockets are marked here and judged
 * by the third pass; all others are judged here.
 */
#include <linux/in.h>
#include <linux/magic.h>

#include "census.h"

/* Spares the agent a finding for each of a process's thousands of sockets. */
struct {
	__u64 look;
	__u64 target;
	__u32 inode;
} last_netns;

static bool report_netns(struct bpf_iter__task_file *ctx, struct task_struct *task, struct sock *sk,
			 struct finding *found)
{
	__u32 inode = BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum);

	if (last_netns.look == look && last_netns.target == found->target &&
	    last_netns.inode == inode)
		return true;

	found->type = FOUND_NETNS;
	found->netns.inode = inode;
	found->netns.pid = pid_for_agent(BPF_CORE_READ(task, group_leader, thread_pid));
	found->netns.fd = ctx->fd;
	if (!report(ctx->meta, found))
		return false;
	last_netns.look = look;
	last_netns.target = found->target;
	last_netns.inode = inode;
	return true;
}

static bool report_unix_work(struct bpf_iter_meta *meta, struct counts *counts,
			     struct unix_address *address, struct finding *found)
{
	char *name = found->work.name;
	char *path = (void *)address + bpf_core_field_offset(struct unix_address, name) +
		     bpf_core_field_offset(struct sockaddr_un, sun_path);

	if (bpf_probe_read_kernel_str(name, sizeof(struct sockaddr_un) + 1, path) == 1) {
		name[0] = '@';
		bpf_probe_read_kernel_str(name + 1, sizeof(struct sockaddr_un), path + 1);
	}
	return report_work(meta, counts, found);
}

static bool count_unix_listener(struct bpf_iter_meta *meta, struct counts *counts, struct sock *sk,
				struct holding *held, struct finding *found)
{
	__u32 queued = sk->sk_receive_queue.qlen;
	__u64 now_ns = bpf_ktime_get_ns();

	found->type = FOUND_LISTENER;
	found->listener.is_unix = true;
	found->listener.inode = sock_inode(sk);
	if (!report(meta, found))
		return false;

	held->since_ns = queued ? held->since_ns ?: now_ns : 0;
	if (!queued)
		return true;
	found->work = (struct found_work){
		.kind = WORK_QUEUED,
		.count = queued,
		.age_ns = now_ns - held->since_ns,
	};
	if (!report_unix_work(meta, counts, BPF_CORE_READ((struct unix_sock *)sk, addr), found))
		return false;
	counts->connections += queued;
	return true;
}

/*
 * Nothing records who spoke last on a Unix socket, so an accepted one is presumed busy for a while
 * after we last saw bytes on it. If the client is in the target too, its own client speaks for it.
 */
static bool count_unix_connection(struct bpf_iter_meta *meta, struct counts *counts,
				  struct sock *sk, struct holding *held, struct finding *found)
{
	struct unix_address *address = BPF_CORE_READ((struct unix_sock *)sk, addr);
	struct unix_sock *peer = (void *)BPF_CORE_READ((struct unix_sock *)sk, peer);
	const struct orders *orders = target_orders(found->target);
	struct found_work *work = &found->work;
	__u64 now_ns = bpf_ktime_get_ns();
	bool unverified = false;

	/* The accepted end shares its listener's address. A client has its own, or none. */
	if (!orders || !address || !peer ||
	    (BPF_CORE_READ(address, refcnt.refs.counter) == 1 && BPF_CORE_READ(peer, addr)))
		return true;

	if (!held->since_ns)
		held->since_ns = held->stirred_ns = now_ns;
	work->age_ns = now_ns - held->since_ns;
	work->pid = pid_for_agent(BPF_CORE_READ(sk, sk_peer_pid));

	if (sk->sk_receive_queue.qlen) {
		work->kind = WORK_REQUEST;
		held->stirred_ns = now_ns;
	} else if (sk->sk_wmem_alloc.refs.counter > 1) {
		work->kind = WORK_RESPONSE;
		held->stirred_ns = now_ns;
	} else if (sk->sk_shutdown & SEND_SHUTDOWN ||
		   sock_birth_target((struct sock *)peer) == found->target) {
		work->kind = WORK_KINDS;
	} else if (now_ns - held->stirred_ns < orders->unix_busy_ns) {
		work->kind = WORK_UNIX;
	} else {
		work->kind = orders->unverified_holds ? WORK_UNVERIFIED : WORK_KINDS;
		unverified = true;
	}

	if (work->kind != WORK_KINDS && !report_unix_work(meta, counts, address, found))
		return false;
	counts->blind[BLIND_UNIX] += unverified;
	counts->connections++;
	return true;
}

static bool file_is_io_uring(struct file *file)
{
	static const char ring_name[] = "[io_uring]";
	char name[sizeof(ring_name) + 1] = {};

	if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) != ANON_INODE_FS_MAGIC)
		return false;
	bpf_probe_read_kernel_str(name, sizeof(name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	return !bpf_strncmp(name, sizeof(ring_name), ring_name);
}

static struct holding *holding_get(__u64 inode)
{
	struct holding *held = bpf_map_lookup_elem(&holdings, &inode);

	if (held)
		return held;
	bpf_map_update_elem(&holdings, &inode, &(struct holding){}, BPF_NOEXIST);
	return bpf_map_lookup_elem(&holdings, &inode);
}

SEC("iter/task_file")
int census_files(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	struct finding found = {};
	struct counts *counts;
	struct socket *socket;
	struct holding *held;
	struct sock *sk;
	bool listens, done = true;
	__u16 family;

	if (!task || !file)
		return 0;
	found.target = task_target(task);
	counts = target_counts(found.target);
	if (!counts)
		return 0;

	socket = bpf_sock_from_file(file);
	if (!socket) {
		counts->blind[BLIND_IO_URING] += file_is_io_uring(file);
		return 0;
	}
	sk = socket->sk;
	if (!sk)
		return 0;
	family = sk->__sk_common.skc_family;
	if (family != AF_INET && family != AF_INET6 && family != AF_UNIX)
		return 0;

	held = holding_get(file->f_inode->i_ino);
	if (!held) {
		counts->lost++;
		return 0;
	}
	/* Workers share their sockets. */
	if (held->look == look && held->target == found.target)
		return 0;

	listens = sk->__sk_common.skc_state == BPF_TCP_LISTEN;
	if (sk->sk_type == SOCK_DGRAM) {
		/* Bound and not connected: a server, not a resolver's query. */
		counts->blind[BLIND_UDP] +=
			family != AF_UNIX && sk->__sk_common.skc_num && !sk->__sk_common.skc_dport;
	} else if (family == AF_UNIX) {
		done = listens ? count_unix_listener(ctx->meta, counts, sk, held, &found) :
				 count_unix_connection(ctx->meta, counts, sk, held, &found);
	} else if (sk->sk_protocol == IPPROTO_TCP || sk->sk_protocol == IPPROTO_MPTCP) {
		done = !sock_serves(sk) || report_netns(ctx, task, sk, &found);
	}

	if (done) {
		held->target = found.target;
		held->look = look;
	}
	return 0;
}
