// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The file iterator, second in a scan, runs over the files of one process. A socket belongs to
 * whoever holds it: its cgroup is merely the one that its listener was made in. Inbound TCP sockets
 * are marked here and judged by the TCP iterator. Unix sockets and UDP queues are judged here, and
 * outbound sockets by the agent.
 *
 * A socket found in an io_uring has no type for the verifier, so every field must be read with
 * BPF_CORE_READ.
 */
#include <linux/in.h>

#include "conn/rules.h"
#include "scan/digest.h"
#include "scan/outbound.h"
#include "scan/ring.h"
#include "scan/scan.h"
#include "scan/tls_holders.h"
#include "scan/udp.h"
#include "scan/unix.h"

/* An iterator's buffer has eight pages, and a socket yields up to four findings. */
#define RUN_SOCKETS_MAX (8UL * 4096 / sizeof(struct finding) / 4)

/* The namespace reported last, so that thousands of sockets do not each yield a finding. */
struct {
	__u64 sample;
	__u64 target;
	__u32 inode;
} last_netns;

static bool report_netns(struct bpf_iter_meta *meta, struct sock *sk,
			 const struct socket_owner *held, struct finding *found)
{
	__u32 inode = BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum);

	if (last_netns.sample == sample && last_netns.target == found->target &&
	    last_netns.inode == inode)
		return true;

	found->type = FOUND_NETNS;
	found->netns.inode = inode;
	found->netns.socket = held->through;
	if (!report(meta, found))
		return false;
	last_netns.sample = sample;
	last_netns.target = found->target;
	last_netns.inode = inode;
	return true;
}

static __noinline bool process_is_ignored(struct task_struct *task, __u64 target)
{
	const struct rules *rules = target_rules(target);
	char comm[COMM_BYTES] __attribute__((aligned(8))) = {};

	if (!rules || !rules->comm_count)
		return false;
	BPF_CORE_READ_STR_INTO(&comm, task, group_leader, comm);
	return rules_ignore_comm(rules, comm);
}

static bool report_server(struct bpf_iter_meta *meta, const struct socket_owner *held,
			  struct finding *found)
{
	found->type = FOUND_SERVER;
	found->server = held->through;
	return report(meta, found);
}

/* Every process that shares a listener may accept from it. */
static __noinline bool report_tls_listener(struct bpf_iter_meta *meta, struct task_struct *task,
					   struct sock *sk, struct finding *found)
{
	return BPF_CORE_READ(sk, __sk_common.skc_state) != BPF_TCP_LISTEN ||
	       port_is_clear_text(found->target, BPF_CORE_READ(sk, __sk_common.skc_num)) ||
	       report_tls_holder(meta, found, process_for_agent(task), true);
}

static void holder_note(struct holder_ref *holder, struct task_struct *task, bool is_borrowed)
{
	*holder = (struct holder_ref){};
	if (is_borrowed) {
		holder->start_ns = task->start_time;
		holder->start_kaddr = (__u64)&task->start_time;
		holder->files_kaddr = (__u64)&task->files;
	}
}

static __always_inline bool scan_udp(struct bpf_iter_meta *meta, struct counts *counts,
				     struct sock *sk, struct socket_owner *held,
				     struct finding *found)
{
	if (!BPF_CORE_READ(sk, __sk_common.skc_num) ||
	    BPF_CORE_READ(sk, sk_protocol) != IPPROTO_UDP)
		return true;
	if (!report_udp(meta, sk, held, found))
		return false;
	if (!found->udp.peer.port && (found->udp.is_named || found->udp.has_received) &&
	    !report_netns(meta, sk, held, found))
		return false;
	return count_udp(meta, counts, sk, held, found);
}

static __always_inline void count_socket(struct bpf_iter_meta *meta, struct task_struct *task,
					 struct sock *sk, __u32 fd, struct counts *counts,
					 struct finding *found)
{
	struct socket_owner *held;
	bool listens, done = true;
	__u16 family;

	family = BPF_CORE_READ(sk, __sk_common.skc_family);
	if (family != AF_INET && family != AF_INET6 && family != AF_UNIX)
		return;
	if (family != AF_UNIX && !report_tls_listener(meta, task, sk, found))
		return;

	held = socket_owner_get(sock_inode(sk));
	if (!held) {
		counts->lost++;
		return;
	}
	/* Workers share their sockets. */
	if (held->sample == sample && held->target == found->target)
		return;

	held->through = (struct found_fd){ process_for_agent(task), fd };
	held->ignored = process_is_ignored(task, found->target);
	listens = BPF_CORE_READ(sk, __sk_common.skc_state) == BPF_TCP_LISTEN;
	if (listens) {
		holder_note(&held->holder, task, sock_birth_target(sk) != found->target);
		if (!report_server(meta, held, found))
			return;
		found->server = (struct found_fd){};
	}
	if (BPF_CORE_READ(sk, sk_type) == SOCK_DGRAM) {
		done = family == AF_UNIX || scan_udp(meta, counts, sk, held, found);
	} else if (family == AF_UNIX) {
		done = listens ? count_unix_listener(meta, counts, sk, held, found) :
				 count_unix_connection(meta, counts, sk, held, found);
	} else if (BPF_CORE_READ(sk, sk_protocol) == IPPROTO_TCP ||
		   BPF_CORE_READ(sk, sk_protocol) == IPPROTO_MPTCP) {
		done = sock_serves(sk) ? report_netns(meta, sk, held, found) :
					 report_outbound(meta, sk, held, found);
		if (done && sock_serves(sk))
			digest_add(counts, sk);
	}

	if (done) {
		held->target = found->target;
		held->sample = sample;
	}
}

SEC("iter/task_file")
int scan_files(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	struct finding *found = finding_new();
	struct counts *counts;
	struct socket *socket;

	if (!task || !file)
		return 0;
	found->target = task_target(task);
	counts = target_counts(found->target);
	if (!counts)
		return 0;

	socket = bpf_sock_from_file(file);
	if (socket) {
		struct sock *sk = BPF_CORE_READ(socket, sk);

		if (BPF_CORE_READ(sk, sk_protocol) == IPPROTO_TCP) {
			recall_prepare((__u64)sk);
			sock_recall((__u64)sk, task->tgid);
		}
		count_socket(ctx->meta, task, sk, ctx->fd, counts, found);
	} else if (file_is_io_uring(file) && report_ring(ctx->meta, task, file, found)) {
		counts->blind[BLIND_IO_URING]++;
	}
	return 0;
}

struct ring_scan ring_scan;

struct ring_run {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	struct slots slots;
	__u64 target;
};

/* This is not on the stack, where the verifier would walk the loop once for each of its values. */
static __u32 run_sockets;

static long slot_count(__u64 index, struct ring_run *run)
{
	struct file *file = slot_file(&run->slots, ring_scan.next_slot++);
	struct counts *counts;
	struct socket *socket;
	struct finding *found;

	(void)index;
	if (!file || (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
		return 0;
	counts = target_counts(run->target);
	if (!counts)
		return 1;
	socket = BPF_CORE_READ(file, private_data);
	found = finding_new();
	found->target = run->target;
	count_socket(run->meta, run->task, BPF_CORE_READ(socket, sk), FD_DIRECT, counts, found);
	ring_scan.has_more = ++run_sockets == RUN_SOCKETS_MAX;
	return ring_scan.has_more;
}

/* Runs on one thread of the ring's process. The ring may have been freed since it was found. */
SEC("iter/task")
int scan_ring(struct bpf_iter__task *ctx)
{
	struct file *file = (void *)ring_scan.file_kaddr;
	struct ring_run run = { .meta = ctx->meta, .task = ctx->task };

	if (!run.task || !file_is_io_uring(file))
		return 0;
	run.slots = ring_slots(file);
	run.target = task_target(run.task);
	run_sockets = 0;
	if (ring_scan.next_slot < run.slots.count)
		bpf_loop(run.slots.count - ring_scan.next_slot, slot_count, &run, 0);
	return 0;
}
