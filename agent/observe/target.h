// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A target is a cgroup that an observer samples. It owns all that is attached on its behalf, and
 * releases it when its last user closes it.
 *
 * A pointer that an accessor returns is valid until then. A sample of any target of the observer
 * may rewrite what it points to.
 */
#pragma once

#include "abi/conn.h"
#include "observe/observer.h"
#include "options/options.h"
#include "policy/data_ports.h"
#include "policy/datagrams.h"
#include "policy/gate_entries.h"
#include "policy/jobs.h"
#include "policy/process_list.h"
#include "policy/snapshot.h"
#include "policy/tls_demand.h"
#include "sys/cgroup.h"

struct target;

/*
 * Attaches nothing. Opening a cgroup that is open already shares its target, and ignores `options`.
 * The cgroup must not contain another target of the observer, or lie inside one.
 */
int target_open(struct target **opened, struct observer *observer, const struct cgroup *group,
		const struct options *options);
/* Adds a user, who must close it too. */
struct target *target_share(struct target *target);
void target_close(struct target **closing);

const struct cgroup *target_cgroup(const struct target *target);
bool target_is_shared(const struct target *target);

struct targets VECTOR(struct target *);

/*
 * Shares the open target that is, or contains, the cgroup with this lineage. If there is none, it
 * shares all that lie inside that cgroup.
 */
void targets_open_overlapping(struct targets *opened, const struct observer *observer,
			      const struct ids *lineage);
void targets_close(struct targets *targets);

/*
 * Configuration. A function in this section that fails leaves the target as it was, in memory and
 * in the kernel.
 */

/* Everything that is derived from one set of options: rules, config, job rules and busy files. */
struct target_change;

/* Touches no target. `asked_ns` is when the drain was asked for; time limits run from there. */
int target_change_prepare(struct target_change **prepared, const struct options *options,
			  uint64_t asked_ns);
void target_change_free(struct target_change **freed);
const struct rules *target_change_rules(const struct target_change *change);

/* Keeps the seal and the drain mode as they are now. The caller still frees the change. */
int target_commit(struct target *target, const struct target_change *change);

/* Prepares and commits a change in one step. */
int target_configure(struct target *target, const struct options *options, uint64_t asked_ns);

/*
 * Each time a drain ends, these options come back into force. With --no-follow among them, the
 * packet programs go when only the watcher is left. It passes NULL before it closes the target.
 */
void target_set_watcher(struct target *target, const struct options *options);

const struct rules *target_rules(const struct target *target);
const struct target_config *target_config(const struct target *target);

/* What the packet programs hold back. The fields are those of struct target_config. */
struct seal {
	bool sealed;
	bool hold_syns;
	bool gate_is_closed;
	bool cookies_go_elsewhere;
	uint64_t expires_ns;
};

int target_set_seal(struct target *target, const struct seal *seal);

/* From `lifts_ns` the seal holds back only known requests, and from `expires_ns` nothing. */
int target_lift_seal(struct target *target, uint64_t lifts_ns, uint64_t expires_ns);

/*
 * Turns on drain mode, or changes its limits. Clients are told to close if the target is announcing
 * at this call. The arguments are the fields of struct target_config.
 */
int target_set_draining(struct target *target, uint64_t conversation_ns, uint64_t silence_until_ns);

/* While this is on, a session that is between two transactions can begin no other. */
int target_set_letting_go(struct target *target, bool lets_go);

/* At the timeout, an opaque connection that was active within `pause_ns` counts as unfinished. */
int target_set_timed_out(struct target *target, uint64_t pause_ns);

/* Says whether the service will itself let open transactions finish, after its signal. */
int target_set_awaits_transactions(struct target *target, bool awaits, uint64_t unix_busy_ns);

/* Call it just before the stop signal is sent. */
int target_set_signalled(struct target *target);
/* Call it if the signal was not sent after all. */
int target_clear_signalled(struct target *target);

/*
 * Lifts the seal, stops announcing, probing and tracing, and gives the watcher its options back,
 * because the target may have other users.
 */
void target_end_drain(struct target *target);

/* Attachments. Asking for one that the target has already does no harm. */

/* Attaches the packet programs, which track connections between samples. */
int target_track(struct target *target);
bool target_is_tracked(const struct target *target);

/*
 * Whether some of the target's sockets were made in another cgroup. A sample attaches the packet
 * programs to those cgroups too.
 */
bool target_has_foreign_sockets(const struct target *target);

/* Attaches a tracepoint that runs for every file write on the machine, so use it only briefly. */
int target_trace_writes(struct target *target);

/* The same, but counted, for a user whose time may overlap a drain's or another user's. */
int target_get_writes_trace(struct target *target);
void target_put_writes_trace(struct target *target);

/*
 * Attaches the program that writes `Connection: close` to the interfaces that the latest sample
 * found in use and, with `expects_new_clients`, to all that have an address. Call it after each
 * sample. An interface that fails is reported once, and announcing continues on the others.
 */
int target_announce(struct target *target, bool expects_new_clients);
void target_stop_announcing(struct target *target);
bool target_is_announcing(const struct target *target);

/*
 * TLS probes. They are attached in the background, after each sample, to the processes of a tracked
 * target that have use for them. None of this can fail: the snapshot's `tls` says how it has gone.
 */

/* Reads inside TLS until the target is closed. */
void target_watch_tls(struct target *target);

/* Holds until the drain ends. Even TLS_OFF has the libraries surveyed, to find a gRPC server. */
void target_drain_tls(struct target *target, enum tls_mode mode, bool expects_new_clients);

/*
 * Finds the TLS libraries of the processes in the latest sample, and waits for the answer, which it
 * puts into the snapshot's `tls`. It attaches nothing. This is for a single look, as by `status`.
 */
void target_survey_tls(struct target *target);

/* A network namespace in which a sample has found a socket of the target. */
struct netns {
	__u32 inode;
	int fd;
	uint64_t seen_ns; /* when a sample last found a socket in it */
};

struct namespaces VECTOR(struct netns);

const struct namespaces *target_namespaces(const struct target *target);

/*
 * Closes the namespaces that the latest sample did not find. Do not call it during a drain, which
 * needs them to see closed sockets.
 */
void target_prune_namespaces(struct target *target);

/* Samples. */

/*
 * Makes sure that the latest sample began at or after `since_ns`. A failed one is incomplete. A new
 * sample leaves out the observer's other targets, except those that want one.
 */
int target_sample(struct target *target, uint64_t since_ns);

/* For a watcher. A new sample covers all of the observer's targets, and the quiet ones cheaply. */
int target_sample_with_all(struct target *target, uint64_t since_ns);

/* Has the target share the first sample of another drain that begins at `from_ns` or later. */
void target_want_sample(struct target *target, uint64_t from_ns);

/*
 * Takes one sample by the options of somebody else than the target's owner, whose own come back
 * afterwards. A drain's stay in force. `processes` is as for target_set_bystanders(), or NULL.
 */
int target_sample_as(struct target *target, const struct options *options, uint64_t asked_ns,
		     const struct process_list *processes);

/* What the latest sample found, besides the snapshot. */
struct findings {
	struct evidence evidence;
	struct listeners listeners;
	struct entrances entrances;
	struct tls_holders tls_holders;
	struct udp_sockets udp_sockets;
	struct VECTOR(struct found_route) routes;
	/* HTTP/2 connections that are between two frames. They are listed only while announcing. */
	struct VECTOR(struct found_fd) boundaries;
	/* Connections whose client waits for the server to close, also only while announcing. */
	struct VECTOR(struct found_fd) lingerers;
	struct VECTOR(struct found_session) sessions; /* those that may be closed */
	struct works doubts; /* work that seems idle, without proof; only in drain mode */
	bool has_served_unix; /* this sample or an earlier one found a Unix listener */
	bool has_unfollowed_sockets; /* likewise, one from a cgroup that cannot be attached to */
	uint64_t cost_ns;
	struct found_work last_job; /* the latest job found, by this sample or an earlier one */
	uint64_t last_job_ns;
};

const struct snapshot *target_snapshot(const struct target *target);
const struct findings *target_findings(const struct target *target);
const struct listeners *target_listeners(const struct target *target);

/* Counts the target's own listeners, but for data ports, which come and go. */
size_t target_count_listeners(const struct target *target);

/* `reason` must be a string constant. The next sample clears it. */
void target_mark_incomplete(struct target *target, const char *reason);

/* Jobs, which are judged from the history of samples. */

const struct jobs *target_jobs(const struct target *target);

/* Records the spared processes in the list as our own callers, whose activity is not work. */
void target_set_bystanders(struct target *target, const struct process_list *processes);

/* Records that a worker handles the stop signal. */
void target_add_graceful_worker(struct target *target, __u32 pid);

/* Forgets all that was learnt while a consumer gate was closed. */
void target_forget_consumers(struct target *target);

/* Queries of the kernel's state that need no sample. */

/* Returns the value that the snapshot's `replies` would have now. */
uint64_t target_count_replies(const struct target *target);

/* Returns a bit for each enum protocol that the port has been noted to speak. */
uint32_t target_port_protocols(const struct target *target, uint16_t port);

/*
 * Sets `counts` to the losses of all the target's drains so far, if they can be read. The records
 * of new losses are moved to `taken`, which holds up to BLOCKERS_MAX, or discarded if it is NULL.
 */
void target_take_losses(struct target *target, uint32_t counts[LOSS_KINDS], struct losses *taken);

/* Returns false if the socket is not a tracked connection of this target. */
bool target_read_conn(const struct target *target, int socket_fd, struct conn *conn);

/* Like socket_borrow(), for a socket whose owner is not known. It walks every open file. */
int target_borrow_socket(const struct target *target, uint64_t inode);
