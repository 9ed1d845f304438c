/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the agent shares with the scan and the tracker. A target is named by its cgroup id. */
#pragma once

#include "abi/evidence.h"
#include "abi/gate.h"
#include "abi/protocols.h"
#include "abi/request_line.h"
#include "abi/udp.h"
#include "abi/unannounced.h"

#define TARGETS_MAX 4096
#define TARGET_DEPTH_MAX 32
#define SOCKETS_MAX 262144
#define OUTBOUND_SESSIONS_MAX 16384
#define SYSCALLS_MAX 512
#define PORT_SLOTS 8
/* A report names this many of each sort of thing, and counts the rest. */
#define BLOCKERS_MAX 100

/* Everything that holds a drain is of one of these kinds. */
enum work_kind {
	WORK_REQUEST, /* no reply has begun */
	WORK_RESPONSE, /* a reply has begun, and is not yet fully acknowledged */
	WORK_QUEUED, /* a connection in an accept queue */
	WORK_HANDSHAKE,
	WORK_UNIX, /* an accepted Unix connection, presumed busy */
	WORK_UPLOAD, /* an outbound connection with bytes still to send */
	WORK_SYSCALL,
	WORK_UNVERIFIED, /* a quiet connection that may be busy */
	WORK_STREAM, /* a WebSocket or an event stream that carries data */
	WORK_CPU,
	WORK_WRITE, /* a write to a file since the last sample */
	WORK_CHILD,
	WORK_UPSTREAM, /* an outbound request that awaits its reply */
	WORK_SLEEP,
	WORK_BUSY_FILE,
	WORK_CONSUMER,
	WORK_TRANSACTION, /* a session is part way through a transaction, on either side */
	WORK_DATAGRAM, /* a UDP datagram that has not been read or answered */
	WORK_KINDS
};

/* Things that look quiet, with no proof that they are. */
enum blind_spot { BLIND_TCP, BLIND_UNIX, BLIND_UDP, BLIND_IO_URING, BLIND_SPOTS };

enum syscall_class {
	SYSCALL_PARKED,
	SYSCALL_WORKS,
	SYSCALL_WORKS_ON_FD, /* always work; the first argument names the file */
	SYSCALL_READS_BYTES, /* work if the first argument is a regular file or a block device */
	SYSCALL_WRITES_BYTES, /* work if the first argument is a regular file or a block device */
	SYSCALL_COPIES, /* copies from the file in the first argument to that in the third */
	SYSCALL_SLEEPS,
	SYSCALL_RESTARTS, /* goes on with a sleep, a poll or a futex wait, after a stop or a freeze
			   */
};

/* The agent writes this to `config_map`. An "opaque" connection is one that no parser reads. */
struct target_config {
	__u64 unix_busy_ns; /* --unix-busy */
	__u64 signalled_ns; /* when the stop signal was sent; 0 before that */
	__u64 lifts_ns; /* from this time, the seal holds back only what is known to be a request */
	__u64 expires_ns; /* from this time, the seal holds back nothing, even if the agent hangs */
	__u64 conversation_ns; /* an opaque connection that carried data this recently is busy */
	/* A connection that is silent all through the drain can be busy only until this time. */
	__u64 silence_until_ns;
	/* Set at the timeout: an opaque connection that was active this recently is unfinished. */
	__u64 pause_ns;
	__u64 asked_ns; /* when the drain was requested */
	__u64 presume_ns; /* --presume-busy */
	__u64 streams_until_ns;
	__u64 stream_gap_ns; /* a stream that has been silent for longer carries no data */
	__u64 lets_go_ns; /* when `lets_go` was set */
	__u64 tls_since_ns; /* since when its TLS libraries have been probed; 0 if they are not */
	__u8 draining;
	__u8 announces;
	__u8 unverified_holds;
	__u8 hold_syns;
	__u8 sealed;
	__u8 cookies_go_elsewhere; /* SYN cookies complete at a sibling, so they hold no drain */
	__u8 gate_is_closed;
	__u8 served_protocol; /* the enum protocol that the target's profile says it serves */
	__u8 awaits_transactions; /* its profile says that it lets them finish after its signal */
	__u8 lets_go; /* sessions are closed between two transactions */
	__u8 follows_outbound; /* connections that it opens are parsed even outside a drain */
	__u8 limits_streams; /* --streams was given, so no stream holds for longer */
	__u8 announces_in_tls; /* with `announces`: --tls announce is in force */
	__u8 serves_grpc; /* it has a gRPC library, so a silent connection may be multiplexed */
	__u8 is_unfollowed; /* it is watched with --no-follow, and no drain is tracking it */
	__u8 handlers; /* threads that could be serving a connection: none, one, or 2 for more */
};

struct counts {
	__u32 work[WORK_KINDS];
	__u32 blind[BLIND_SPOTS];
	__u32 connections;
	__u32 idle; /* how many of `connections` are idle */
	__u32 processes;
	__u32 lost; /* sockets that could not be given state */
	__u32 streams; /* all streams, whether they hold the drain or not */
	__u32 sessions; /* open connections that are known to be sessions */
	__u32 transfers; /* sessions that may need a data port */
	__u32 tcp_held; /* inbound TCP connections that the file iterator has found */
	__u32 tcp_digest; /* changes with those and the listeners; see bpf/scan/digest.h */
	__u32 doubts; /* findings of type FOUND_DOUBT */
	__u32 unannounced; /* connections that had a reply during the drain, and are still open */
	__u16 unannounced_port; /* the local port of one such connection */
	__u16 unannounced_reason; /* the enum unannounced of that connection */
};

/* How a request came to go unanswered when the service closed its connection. */
enum loss_kind {
	LOSS_CUT,
	LOSS_GUESSED, /* the client sent last, which is a loss only if the service was exiting */
	LOSS_DOUBTED, /* the client sent last, but probably an acknowledgement or a goodbye */
	LOSS_HELD_BACK, /* the seal dropped the request, so the service never saw it */
	LOSS_KINDS
};

struct session_port {
	__u16 port;
	__u16 protocol; /* enum protocol */
};

/* The kernel writes this to `counters_map`. Each sample zeroes `counts`, so it cannot drift. */
struct target_counters {
	__u64 active_ns; /* the time of the latest work, even if it fell between two samples */
	__u64 replies;
	__u64 repeated_ns; /* when a connection that is not multiplexed last had a further reply */
	__u32 repeats; /* replies after a connection's first, during a drain; approximate */
	__u16 repeating_port;
	__u16 repeating_peer_port;
	__u32 many_repeat; /* the repeats were on more than one connection */
	__u32 may_not_take_turns; /* an exchange during the drain did not look like HTTP/1 */
	__u32 losses[LOSS_KINDS]; /* requests lost during drains */
	__u16 http_ports[PORT_SLOTS]; /* ports seen to speak HTTP/1, indexed modulo the size */
	struct session_port session_ports[PORT_SLOTS]; /* likewise */
	__u16 http2_ports[PORT_SLOTS]; /* likewise, in clear text or in TLS */
	__u64 bursts; /* a set of enum burst */
	__u64 sample; /* the sample that `counts` belongs to */
	struct counts counts;
};

/* A sample may leave targets out. These are the numbers of the last two that covered one. */
struct sample_numbers {
	__u64 latest;
	__u64 previous;
};

/* A network namespace in which the target serves. */
struct found_netns {
	__u32 inode;
	struct found_fd socket;
};

/* A cgroup outside the target that some of its sockets were made in. */
struct found_origin {
	__u64 cgroup_id;
};

/* An interface that the target's packets leave by. */
struct found_route {
	__u32 netns;
	__u32 ifindex;
};

/* A process that holds a connection or a listener which is not known to be clear text. */
struct found_tls_holder {
	__u32 pid;
	__u32 only_listens;
};

/* An io_uring that has direct descriptors. */
struct found_ring {
	__u64 file_kaddr;
	__u32 pid;
	__u32 unused;
};

/* A ring's scan takes several runs, as all that one run reports must fit the iterator's buffer. */
struct ring_scan {
	__u64 file_kaddr;
	__u32 next_slot;
	__u32 has_more;
};

struct found_listener {
	__u64 inode;
	struct listener_ref ref;
	struct endpoint at;
	__u32 netns;
	__u32 ifindex;
	__u32 pid; /* of one process that holds it */
	__u8 is_unix; /* if set, only inode and ref.holder are filled in */
	__u8 v6_only;
	__u8 sends_cookies;
	__u8 takes_one; /* its backlog is for a single client */
};

/* Why a request is assumed, when the only evidence is TCP's timestamps. */
enum guess {
	GUESS_NONE,
	GUESS_LAST_WORD, /* the client sent last */
	GUESS_SHORT_WORD, /* the client's last bytes were prompt, and sized like HTTP/2 control */
	GUESS_HIDDEN_CALL, /* the connection may be multiplexed, and its streams cannot be counted
			    */
};

struct found_work {
	__u64 age_ns;
	__u8 kind; /* enum work_kind */
	__u8 guess; /* enum guess */
	__u8 protocol; /* enum protocol */
	bool is_exact : 1; /* a parser knows each request and each reply on its connection */
	bool is_in_tls : 1; /* the parser reads the plaintext inside TLS */
	bool is_silent : 1; /* no parser has been given a byte of its connection */
	bool is_harmless : 1; /* it is listed, but nothing is lost with it, so it is no doubt */
	__u32 count; /* more than 1 for a pipeline, HTTP/2 streams or a Unix accept queue */
	__u32 pid; /* the thread, or the Unix client */
	__s32 syscall; /* -1 if none */
	struct endpoint peer;
	struct endpoint local; /* the port is 0 if there is no local address */
	char comm[16];
	/* The file, the Unix address, the request line, or words to print after `comm`. */
	char name[112];
};

/* A session that is between two transactions. Its peer is where a found_work has it. */
struct found_session {
	__u64 received_bytes;
	struct found_fd through;
	__u32 goes_last; /* it is closed only once no other session has work */
	__u32 is_one_way; /* the service must still read all that its client sends */
	struct endpoint peer;
};

_Static_assert(__builtin_offsetof(struct found_session, peer) ==
		       __builtin_offsetof(struct found_work, peer),
	       "the TCP iterator fills it in once");

/* A value of the `losses` map, whose key is the socket's cookie. */
struct found_loss {
	__u64 target;
	__u64 kind; /* enum loss_kind */
	struct found_work work;
};

enum finding_type {
	FOUND_THREAD,
	FOUND_SERVER, /* a process that holds a listener */
	FOUND_TLS_HOLDER,
	FOUND_OUTBOUND,
	FOUND_UDP,
	FOUND_RING,
	FOUND_NETNS,
	FOUND_ORIGIN,
	FOUND_ROUTE,
	FOUND_BOUNDARY, /* an HTTP/2 connection whose output is between two frames */
	FOUND_LINGERER, /* an HTTP/1 client that was told to close, and waits for the EOF */
	FOUND_SESSION,
	FOUND_LISTENER,
	FOUND_WORK,
	FOUND_NONBLOCKING, /* described like work, but does not hold the drain */
	FOUND_CUT, /* a response that the service closed early, with bytes still to be sent */
	FOUND_DOUBT, /* a socket that looks quiet, with no proof that it is */
};

/* The iterators' output: the details behind the counts. */
struct finding {
	__u64 target; /* 0 for a listener outside every target that may share a port with one */
	__u64 type;
	union {
		struct found_thread thread;
		struct found_fd server;
		struct found_tls_holder tls_holder;
		struct found_outbound outbound;
		struct found_udp udp;
		struct found_ring ring;
		struct found_netns netns;
		struct found_origin origin;
		struct found_route route;
		struct found_fd socket; /* for FOUND_BOUNDARY and FOUND_LINGERER */
		struct found_session session;
		struct found_listener listener;
		struct found_work work;
	};
};

_Static_assert(sizeof(struct target_config) == 120, "ABI");
_Static_assert(sizeof(struct target_counters) == 272, "ABI");
_Static_assert(sizeof(struct finding) == 208, "ABI");
