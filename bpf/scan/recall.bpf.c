// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "scan/recall.h"

#include "conn/dispatch.h"
#include "proto/redis/sent.h"
#include "scan/history.h"
#include "scan/linear_map.h"
#include "scan/scan.h"
#include "scan/turns.h"
#include "scan/waiter.h"

#define THREADS_SEARCHED_MAX 32
/* A busy connection soon shows a parser what it is doing, and there may be many of them. */
#define SILENCE_MIN_NS 50000000

static struct last_sent last_sent;
static struct peek burst;
static struct page *some_page;

/* An event loop waits on all of its sockets, so one reading serves them all for a sample. */
struct {
	__u64 sample;
	__u64 task;
	__u32 answer;
} latest_recall;

/* Returns 0 if the thread has no page, or its address is not known. */
static __always_inline __u64 send_page_address(struct task_struct *task, struct sock *sk)
{
	struct page *page = BPF_CORE_READ(task, task_frag.page);

	/* A thread gives up its page as it exits, but keeps the pointer. */
	return page && !(BPF_CORE_READ(task, flags) & PF_EXITING) ? page_address(page, sk) : 0;
}

static __always_inline bool last_sent_read(struct task_struct *task, struct sock *sk)
{
	__u32 end = BPF_CORE_READ(task, task_frag.offset);
	__u64 page_kaddr = end ? send_page_address(task, sk) : 0;
	__u64 bytes = copy_size(end, LAST_SENT_BYTES);

	last_sent.bytes = bytes;
	return page_kaddr &&
	       !bpf_probe_read_kernel(last_sent.at, bytes, (void *)page_kaddr + end - bytes);
}

struct sender_search {
	struct list_head *head;
	struct list_head *node;
	__u32 senders;
};

static long sender_count(__u64 index, struct sender_search *search)
{
	struct list_head *node = search->node;
	struct task_struct *thread;

	(void)index;
	search->node = node = BPF_CORE_READ(node, next);
	if (node == search->head)
		return 1;
	thread = (void *)node - bpf_core_field_offset(struct task_struct, thread_node);
	search->senders += BPF_CORE_READ(thread, task_frag.page) != NULL;
	return search->senders > 1;
}

/* An event loop often has helper threads. One that has never sent has no page. */
static __always_inline bool task_is_only_sender(struct task_struct *task)
{
	struct signal_struct *process = BPF_CORE_READ(task, signal);
	struct sender_search search = { &process->thread_head, &process->thread_head, 0 };

	bpf_loop(THREADS_SEARCHED_MAX, sender_count, &search, 0);
	return search.node == search.head && search.senders == 1;
}

/* Returns an enum recall, with its protocol in the next byte. */
__noinline int task_recall(__u64 task_kaddr, __u64 sock_kaddr)
{
	if (latest_recall.sample != sample || latest_recall.task != task_kaddr) {
		latest_recall.sample = sample;
		latest_recall.task = task_kaddr;
		latest_recall.answer = last_sent_read((void *)task_kaddr, (void *)sock_kaddr) ?
					       protocol_recall(&last_sent) :
					       RECALL_NOTHING;
	}
	return (int)latest_recall.answer;
}

static __always_inline enum recall_scope waiter_scope(const struct waiter *waiter)
{
	if (!waiter->awaits_others)
		return RECALL_OF_THIS;
	if (!task_is_only_sender(waiter->task))
		return RECALL_OF_ANY;
	return waiter_serves_one_client(waiter) ? RECALL_OF_THIS : RECALL_OF_LOOP;
}

/* What was for this connection holds until it speaks again. What may not have been goes stale. */
static __always_inline bool recollection_holds(const struct recollection *last, __u32 segments)
{
	return last->segments == segments &&
	       (last->scope == RECALL_OF_THIS || last->recall != RECALL_TRANSACTION);
}

__noinline int sock_recall(__u64 sock_kaddr, __u32 tgid)
{
	struct tcp_sock *tp = (void *)sock_kaddr;
	__u32 sent = BPF_CORE_READ(tp, data_segs_out), answer;
	__u32 segments = sent + BPF_CORE_READ(tp, data_segs_in);
	struct socket_owner *held = sent ? socket_owner_get(sock_inode((struct sock *)tp)) : NULL;
	struct task_struct *task;
	struct waiter waiter;

	if (!held || recollection_holds(&held->last, segments))
		return 0;
	held->last = (struct recollection){};
	if (jiffies_ago_ns(BPF_CORE_READ(tp, lsndtime)) < SILENCE_MIN_NS)
		return 0;
	waiter = sock_waiter((struct sock *)tp, tgid);
	task = waiter.task;
	if (!task)
		return 0;
	answer = task_recall((__u64)task, sock_kaddr);
	held->last = (struct recollection){ segments, BPF_CORE_READ(task, pid), answer, answer >> 8,
					    answer ? waiter_scope(&waiter) : RECALL_OF_ANY };
	return 0;
}

__noinline int thread_recall(__u64 task_kaddr, __u32 is_wanted, __u32 *queues)
{
	struct task_struct *task = (void *)task_kaddr;

	if (!linear_map.is_known) {
		some_page = BPF_CORE_READ(task, task_frag.page) ?: some_page;
		return SENT_OTHER;
	}
	if (!is_wanted || !queues || !last_sent_read(task, NULL))
		return SENT_OTHER;
	return sent_classify(&last_sent, queues);
}

/* TCP starts again at the top of the page whenever all that was in it has been acknowledged. */
__noinline int thread_recall_burst(__u64 task_kaddr)
{
	struct task_struct *task = (void *)task_kaddr;
	__u64 page_kaddr = linear_map.is_known ? send_page_address(task, NULL) : 0;

	burst.bytes = BPF_CORE_READ(task, task_frag.offset);
	if (!page_kaddr || burst.bytes < FRAME_HEADER_BYTES ||
	    bpf_probe_read_kernel(burst.head, sizeof(burst.head), (void *)page_kaddr))
		return 0;
	return burst_guess(&burst);
}

__noinline int recall_prepare(__u64 sock_kaddr)
{
	return some_page && page_address(some_page, (void *)sock_kaddr);
}
