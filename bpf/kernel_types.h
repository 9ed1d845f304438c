/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel fields that the programs read. libbpf finds their offsets at load time. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define SOCK_SEQPACKET 5
#define SEND_SHUTDOWN 2
#define SOCK_DONE 1

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFBLK 0060000

#define SIGINT 2
#define SIGQUIT 3
#define SIGKILL 9
#define SIGUSR1 10
#define SIGTERM 15
#define SIGWINCH 28

#define TASK_INTERRUPTIBLE 0x0001
#define TASK_UNINTERRUPTIBLE 0x0002
#define TASK_STOPPED_OR_TRACED 0x000c
#define TASK_NOLOAD 0x0400
#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	__s64 counter;
} atomic64_t;

typedef struct refcount_struct {
	atomic_t refs;
} refcount_t;

struct list_head {
	struct list_head *next;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup {
	int level;
	struct kernfs_node *kn;
	struct cgroup *ancestors[];
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	long long i_size;
	struct super_block *i_sb;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

#if defined(__TARGET_ARCH_x86)
struct thread_info {
	__u32 status;
};

struct pt_regs {
	unsigned long r14;
	unsigned long bx;
	unsigned long r8;
	unsigned long ax;
	unsigned long cx;
	unsigned long dx;
	unsigned long si;
	unsigned long di;
	unsigned long orig_ax;
	unsigned long ip;
	unsigned long sp;
};

struct thread_struct {
	unsigned long sp;
};
#elif defined(__TARGET_ARCH_arm64)
struct thread_info {
	unsigned long flags;
};

struct pt_regs {
	__u64 regs[31];
	__u64 orig_x0;
	__s32 syscallno;
};

struct cpu_context {
	unsigned long sp;
};

struct thread_struct {
	struct cpu_context cpu_context;
};
#endif

struct io_rsrc_node {
	unsigned long file_ptr;
};

struct io_rsrc_data {
	unsigned int nr;
	struct io_rsrc_node **nodes;
};

struct io_file_table {
	struct io_fixed_file *files; /* before Linux 6.13 */
	struct io_rsrc_data data;
};

struct io_ring_ctx {
	unsigned int nr_user_files; /* before Linux 6.13 */
	struct io_file_table file_table;
};

struct io_uring_task {
	struct file *registered_rings[16];
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct page {
	unsigned long flags;
};

struct slab {
	struct kmem_cache *slab_cache;
};

struct page_frag {
	struct page *page;
	__u32 offset;
};

struct signal_struct {
	atomic_t live;
	struct list_head thread_head;
	__u64 cutime;
	__u64 cstime;
	unsigned long long sum_sched_runtime;
};

struct sighand_struct {
	struct k_sigaction {
		struct sigaction {
			void *sa_handler;
		} sa;
	} action[64];
};

struct restart_block {
	struct {
		int clockid;
	} nanosleep;
};

struct task_struct {
	struct thread_info thread_info;
	struct restart_block restart_block;
	unsigned int __state;
	unsigned int flags;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	char comm[16];
	struct files_struct *files;
	struct io_uring_task *io_uring;
	struct css_set *cgroups;
	struct task_struct *real_parent;
	struct task_struct *parent;
	struct list_head children;
	int exit_code;
	unsigned int ptrace;
	struct {
		unsigned long sig[1];
	} blocked;
	struct sched_entity se;
	struct signal_struct *signal;
	struct sighand_struct *sighand;
	struct list_head thread_node;
	struct page_frag task_frag;
	struct thread_struct thread;
};

struct hrtimer_clock_base {
	struct hrtimer_cpu_base *cpu_base;
	unsigned int index;
	__s64 offset;
};

struct hrtimer_cpu_base {
	struct hrtimer_clock_base clock_base[1];
};

struct hrtimer {
	struct {
		__s64 expires;
	} node;
	__s64 _softexpires;
	struct hrtimer_clock_base *base;
};

struct hrtimer_sleeper {
	struct hrtimer timer;
	struct task_struct *task;
};

struct wait_queue_head {
	struct list_head head;
};

struct wait_queue_entry {
	void *private;
	struct list_head entry;
};

struct poll_table_entry {
	struct file *filp;
};

struct poll_wqueues {
	struct poll_table_page *table;
	struct poll_table_entry inline_entries[1];
	struct task_struct *polling_task;
	int inline_index;
};

struct eventpoll {
	struct wait_queue_head wq;
};

struct epitem {
	struct eventpoll *ep;
};

struct eppoll_entry {
	struct epitem *base;
	struct wait_queue_entry wait;
};

struct socket_wq {
	struct wait_queue_head wait;
	struct fasync_struct *fasync_list;
};

struct ns_common {
	unsigned int inum;
};

struct net {
	struct ns_common ns;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct in6_addr___words {
	union {
		__be32 u6_addr32[4];
	} in6_u;
};

struct hlist_node {
	struct hlist_node **pprev;
};

struct sock_common {
	__be32 skc_daddr;
	__be32 skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	volatile unsigned char skc_state;
	unsigned char skc_reuse : 4;
	unsigned char skc_reuseport : 1;
	unsigned char skc_ipv6only : 1;
	int skc_bound_dev_if;
	struct hlist_node skc_portaddr_node;
	possible_net_t skc_net;
	struct in6_addr___words skc_v6_daddr;
	struct in6_addr___words skc_v6_rcv_saddr;
	atomic64_t skc_cookie;
	unsigned long skc_flags;
};

struct sock_cgroup_data {
	struct cgroup *cgroup;
};

struct sk_buff {
	struct sock *sk;
	unsigned int len;
	unsigned char *data;
};

struct sk_buff_head {
	__u32 qlen;
};

struct sock_reuseport {
	__u16 num_socks;
	unsigned int synq_overflow_ts;
};

struct net_device {
	int ifindex;
};

struct dst_entry {
	struct net_device *dev;
};

struct proto {
	struct kmem_cache *slab;
};

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
	struct {
		int owned;
	} sk_lock;
	refcount_t sk_wmem_alloc;
	__u8 sk_shutdown;
	__u8 sk_userlocks;
	__s64 sk_stamp;
	__u16 sk_type;
	__u16 sk_protocol;
	__u32 sk_ack_backlog;
	__u32 sk_max_ack_backlog;
	struct proto *sk_prot_creator;
	struct pid *sk_peer_pid;
	struct dst_entry *sk_dst_cache;
	struct socket_wq *sk_wq;
	struct socket *sk_socket;
	struct sock_cgroup_data sk_cgrp_data;
	struct sock_reuseport *sk_reuseport_cb;
};

struct socket {
	struct sock *sk;
};

struct socket_alloc {
	struct inode vfs_inode;
};

struct inet_sock {
	__be16 inet_sport;
};

struct udp_sock {
	struct sk_buff_head reader_queue;
};

struct request_sock_queue {
	atomic_t qlen;
};

struct inet_connection_sock {
	struct request_sock_queue icsk_accept_queue;
	const void *icsk_ulp_ops;
	struct {
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_options_received {
	int ts_recent_stamp;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct tcp_sock {
	__u64 bytes_received;
	__u64 bytes_acked;
	__u64 bytes_sent;
	__u64 bytes_retrans;
	__u32 rcv_nxt;
	__u32 copied_seq;
	__u32 data_segs_in;
	__u32 data_segs_out;
	__u32 segs_out;
	__u32 snd_una;
	__u32 snd_nxt;
	__u32 snd_wl1;
	__u32 write_seq;
	__u32 mss_cache;
	__u32 lsndtime;
	__u32 rcv_tstamp;
	__u32 srtt_us;
	bool is_mptcp;
	struct rb_root out_of_order_queue;
	struct tcp_options_received rx_opt;
};

struct sock_common___request {
	struct sock *skc_listener;
};

struct tcp_request_sock {
	__u64 snt_synack;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	refcount_t refcnt;
	struct sockaddr_un name[];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct bpf_iter__task_file {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	__u32 fd;
	struct file *file;
};

struct bpf_iter__tcp {
	struct bpf_iter_meta *meta;
	struct sock_common *sk_common;
};

#pragma clang attribute pop

/* Returns 0 if the socket has no file. An MPTCP subflow has the inode of its parent socket. */
static __always_inline __u64 sock_inode(struct sock *sk)
{
	struct socket_alloc *socket = (void *)BPF_CORE_READ(sk, sk_socket);

	return socket ? BPF_CORE_READ(socket, vfs_inode.i_ino) : 0;
}
