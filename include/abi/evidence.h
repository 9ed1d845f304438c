/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the scan reports about threads, files and outbound connections. The agent decides whether
 * they are work, because that depends on their history and on how they relate to each other.
 */
#pragma once

#include <stdbool.h>

#include "abi/endpoint.h"

#define COMM_BYTES 16
/* An event loop may wake itself through a connection of its own, with a byte or a counter. */
#define WAKE_UP_BYTES_MAX 8

/* Stands for a direct descriptor of an io_uring, which the agent cannot borrow. */
#define FD_DIRECT ((__u32)-1)

/* A descriptor that leads to a socket. */
struct found_fd {
	__u32 pid;
	__u32 fd;
};

struct found_file {
	__u64 id; /* the same for every descriptor of the file; 0 if there is no file */
	char directories[2][8]; /* the names of its parent and grandparent, truncated */
	char name[80];
};

/* The last thing that a thread sent over TCP, as far as it concerns a worker. */
enum sent { SENT_OTHER, SENT_COMMAND, SENT_ONE_OFF_POP, SENT_FETCH };

struct found_thread {
	__u64 cpu_ns; /* for a group leader, includes exited threads and reaped children */
	__u64 start_ns;
	__u64 sleep_left_ns; /* 0 if the thread is not in a timed sleep */
	__u64 call_age_ns;
	__u64 stdio[2]; /* a group leader's stdout and stderr, as found_file.id */
	__u32 pid;
	__u32 tid;
	__u32 parent;
	__s32 syscall; /* -1 if none */
	char comm[COMM_BYTES];
	bool works; /* in a system call that counts as work, or in an uninterruptible sleep */
	bool has_executed; /* the process has called exec since it was forked */
	bool is_exiting;
	__u8 last_sent; /* enum sent */
	__u32 last_queues; /* fetch_tag.queues, for SENT_FETCH */
	struct found_file file; /* the file that the system call operates on */
};

/* A file that has been written to since the last sample. A value of the `writes` map. */
struct found_write {
	__u64 target;
	__u32 pid;
	__u32 tid;
	char comm[COMM_BYTES];
	char process_comm[COMM_BYTES];
	__u64 size_bytes; /* the file's size around the write, or the write's own if that is more */
	struct found_file file;
};

struct write_key {
	__u64 file_id;
	__u64 pid;
};

/* What the last bytes that a thread sent say about a connection that has been silent since. */
enum recall {
	RECALL_NOTHING,
	RECALL_IDLE, /* a database's reply, outside any transaction */
	RECALL_TRANSACTION, /* a database's reply, inside a transaction */
	RECALL_DATABASE, /* a database's reply that does not say which */
	RECALL_FETCH, /* a worker's blocking fetch */
	RECALL_EVENT, /* a piece of a streamed reply, and not its end */
};

/* The latest HTTP/1 request on a connection that the target opened. */
struct outbound_request {
	char line[46]; /* such as "GET /metrics"; empty if none was seen */
	bool is_whole; /* the line is not cut short, and the request has no query */
	bool is_ignored; /* its User-Agent or its path is that of a check */
} __attribute__((aligned(8)));

/* A value of the `outbound_sessions` map, whose key is the socket's cookie. */
struct outbound_session {
	__u8 protocol;
	bool awaits_reply;
	bool in_transaction;
	bool is_parked;
	bool is_unsure;
	bool has_open_message;
	bool is_encrypted; /* no plaintext is known */
	bool is_subscriber;
	struct outbound_request request;
} __attribute__((aligned(8)));

/* A TCP connection that the target opened. */
struct found_outbound {
	__u64 inode;
	__u64 cookie; /* 0 until something has asked the kernel for the socket's cookie */
	__u64 sent_bytes;
	__u64 received_bytes;
	__u64 spoke_ago_ns;
	__u64 heard_ago_ns;
	struct found_fd through;
	struct endpoint local;
	struct endpoint peer;
	__u32 netns;
	__u32 write_seq;
	__u32 unsent_bytes;
	__u32 unacked_bytes; /* includes unsent_bytes */
	__u32 unread_bytes;
	__u32 last_heard_bytes; /* 0 if a bare ACK came last */
	__u32 segs_out;
	__u32 segs_in;
	__u8 state;
	bool spoke_last;
	bool is_awaited; /* a thread is blocked on it, in a read, poll or select */
	bool is_foreign; /* created in another cgroup, so the target's packet program misses it */
	__u8 recall; /* enum recall, of the thread that waits on it */
	__u8 protocol; /* the enum protocol of a session that a parser follows, or 0 */
	/* The next five come from that parser's struct pending. */
	bool awaits_reply;
	bool in_transaction;
	bool is_parked;
	bool is_unsure : 1; /* the parser does not know all that is open */
	bool has_open_message : 1; /* a delivery awaits its acknowledgement, or a request its
				      response */
	bool is_encrypted : 1; /* it was seen to be TLS, to a port that is not for HTTPS */
	bool is_subscriber : 1;
	__u32 waiter; /* with `recall`, the kernel's id of that thread */
	struct outbound_request request;
};

_Static_assert(sizeof(struct found_thread) == 192, "ABI");
_Static_assert(sizeof(struct found_write) == 160, "ABI");
_Static_assert(sizeof(struct found_outbound) == 192, "ABI");
