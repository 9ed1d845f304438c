/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Refuses new connections to a target's listeners. It vanishes with the agent unless pinned. */
#pragma once

#include "base/text.h"
#include "observe/target.h"

struct gate;

/* The gate starts open, with nothing attached. `target` must outlive it. */
int gate_new(struct gate **made, const struct target *target);
void gate_free(struct gate **gate);

/*
 * Sets the state, and fits the gate to the listeners of the latest sample. For `spare_cookies`, see
 * gate_entries_plan().
 */
int gate_set(struct gate *gate, enum gate_state state, bool spare_cookies);

/*
 * The kernel opens the gate a second after `deadline_ns`, or a second after this call if that is
 * later. So a drain that goes on past its deadline has to keep calling this.
 */
int gate_set_deadline(const struct gate *gate, uint64_t deadline_ns);
uint64_t gate_expiry_ns(uint64_t deadline_ns);

/* Leaves open the Unix listeners that the target inherited, as their clients cannot be held. */
void gate_spare_inherited(struct gate *gate, bool spares);

/* Stops holding each address that has a new listener. It needs no sample. */
void gate_admit_successors(struct gate *gate);

/* Says again, for a new listener of --verbose, what the gate does. */
void gate_explain(const struct gate *gate);

/* Returns why outsiders can connect although the gate is closed, or an empty string. */
struct string gate_leak(const struct gate *gate);

/* Whether an address stays open for SYN cookies. The caller must hold back SYNs meanwhile. */
bool gate_awaits_cookies(const struct gate *gate);

/* Whether the kernel had no slot for the gate. The caller must hold back SYNs instead. */
bool gate_lacks_slot(const struct gate *gate);

/* Fails if the gate could not outlive the drain, for lack of a slot. */
int gate_check_lasting(const struct gate *gate);

/* Adds what docker-proxy has taken for a gated port, from either side, and has not passed on. */
void gate_count_relayed(const struct gate *gate, struct snapshot *seen);

/* Adds the UDP requests that await an answer, and notes when a datagram last came in. */
void gate_count_datagrams(const struct gate *gate, struct snapshot *seen);

/* Whether a docker-proxy still listens on a gated port. */
bool gate_has_proxy(const struct gate *gate);

/* Returns when a Unix connection last came in, or 0 if none has. */
uint64_t gate_arrival_ns(const struct gate *gate);

/*
 * Passes a holding gate to a detached process, which opens each address once somebody listens on
 * it, and all of them at `until_ns`. Returns its pid, or 0 if there is nothing to hold.
 */
pid_t gate_detach_holder(const struct gate *gate, uint64_t until_ns);

/* Makes the gate outlive the agent, in an empty directory on a BPF file system. */
int gate_pin(const struct gate *gate, const char *directory);
bool gate_is_pinned(const char *directory);
/* Opens a pinned gate at once, and removes it with its directory. */
int gate_unpin(const char *directory);

/* Checks that the kernel loads the TCP gate. It attaches nothing. */
int gate_probe_tcp(void);
/* Checks that the kernel attaches the Unix gate. The gate has no address, so it refuses nothing. */
int gate_probe_unix(void);
/* Returns an empty string, or why the kernel does not load the Unix gate. It attaches nothing. */
struct string gate_foresee_unix_leak(void);
/* Checks that a map can be pinned at that path and opened again, and removes it. */
int gate_probe_pin(const char *path);
