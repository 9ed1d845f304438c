/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The definition of a gate. Each file calls only those that are listed after it. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/explain.h"
#include "base/text.h"
#include "gate/gate.h"
#include "sys/proxies.h"

/* A cgroup outside the target whose connections pass the gate. */
struct exemption {
	uint64_t cgroup_id;
	int link_fd;
};

struct tcp_gate {
	__u32 netns;
	int lookup_fd; /* the sk_lookup link, or -1 while the namespace has no free slot */
	/* While lookup_fd is -1, the link of the target's suspended gate, or -1. */
	int suspension_fd;
	/* These two are -1 until the gate first holds connections. */
	int sink_fd;
	int diag_fd;
	struct gate_tcp_bpf *bpf;
	struct gate_entries entries; /* a copy of the gated_addresses map */
	struct ids siblings_tried;
	struct VECTOR(struct exemption) exemptions;
};

struct udp_gate {
	__u32 netns;
	int error; /* why the programs could not be attached; they are not tried again */
	int egress_fd;
	int ingress_fd;
	int lookup_fd; /* negative until the gate first closes */
	bool is_closed;
	uint64_t attached_ns;
	struct gate_udp_bpf *bpf;
	struct ids ports; /* the keys of the ports map */
};

/* A port that docker-proxy relays to the target. */
struct published {
	struct proxy proxy;
	__u32 netns; /* the container's */
	struct gated_address address; /* it has no listeners unless the port is to be gated */
};

struct unix_gate {
	struct gate_unix_bpf *bpf;
	int error; /* why the program could not be attached; it is not tried again */
};

struct gate {
	const struct target *target;
	enum gate_state state; /* as it was last set */
	int state_fd;
	int expiry_fd;
	struct VECTOR(struct tcp_gate) tcp;
	struct gate_tcp_bpf *preloaded_tcp; /* NULL, or the programs for the first namespace */
	struct VECTOR(struct udp_gate) udp;
	struct unix_gate unix_gate;
	struct VECTOR(struct published) published;
	struct ids searched; /* the namespaces whose published ports are known */
	/* Our own namespace, where ports are published. The descriptors are -1 until needed. */
	struct netns home;
	int home_diag_fd;
	struct string leak;
	bool awaits_cookies;
	bool spares_inherited;
	bool holds;
};

/* The names of pins are a stored format, which later releases depend on. */
#define STATE_PIN "latch"

static inline struct string slot_pin(const struct tcp_gate *tcp)
{
	return string_format("tcp-%u", tcp->netns);
}

/* tcp.c */
int tcp_gate_preload(struct gate *gate);
int tcp_gates_fit(struct gate *gate, enum gate_state state, bool spare_cookies);
int tcp_gates_pin(const struct gate *gate, const char *directory);
void tcp_gates_free(struct gate *gate);

/* udp.c. A failure is reported as the gate's leak. */
void udp_gates_fit(struct gate *gate, bool closed);
int udp_gates_pin(const struct gate *gate, const char *directory);
void udp_gates_free(struct gate *gate);

/* unix.c. A failure is reported as the gate's leak. */
void unix_gate_fit(struct gate *gate);
int unix_gate_pin(const struct gate *gate, const char *directory);
void unix_gate_free(struct gate *gate);

/* published.c */
/* Notes the ports that are published for `wanted`, the entries of another namespace than ours. */
void published_fit(struct gate *gate, struct tcp_gate *tcp, const struct netns *netns,
		   const struct gate_entries *wanted);
/* Adds their entries to those of our own namespace. */
void published_plan(const struct gate *gate, struct gate_entries *wanted);
void published_free(struct gate *gate);

/* siblings.c */
void siblings_add(struct gate *gate, struct tcp_gate *tcp, struct gate_entry *entry);

/* hold.c */
int hold_prepare(struct tcp_gate *tcp, int netns_fd);
/* Adds to `wanted` the gated addresses that have lost their listener and have no new one yet. */
void hold_keep_vacant(const struct tcp_gate *tcp, struct gate_entries *wanted);
/* Opens each address that a successor listens on. Returns how many are still held. */
size_t hold_release_served(const struct gate *gate, bool service_has_gone);
/* The same for published ports, which the above leaves. It blocks, so only a holder calls it. */
void hold_release_published(const struct gate *gate);

/* slot.c */
/* Attaches the program if a slot is free. It is no error if none is. */
int slot_attach(const struct gate *gate, struct tcp_gate *tcp, int netns_fd);
/*
 * In each namespace where the gate has no slot, its program replaces that of the target's suspended
 * gate. This cannot be undone.
 */
int slots_take_over(const struct gate *gate);

/* explanations.c */
#define gate_say(gate, ...) explain(target_cgroup((gate)->target)->name, "gate: " __VA_ARGS__)
void gate_explain_entry(const struct gate *gate, const struct tcp_gate *tcp,
			const struct gate_entry *entry);
void gate_explain_state(const struct gate *gate);

/* pins.c */
int pin_create(int fd, const char *directory, const char *name);
int pin_open(const char *directory, const char *name);

/* state.c */
int gate_state_create(struct gate *gate);
int gate_state_set(int state_fd, enum gate_state state);
/* Makes an object that is not loaded yet use this gate's state and expiry maps. */
int gate_state_share(const struct gate *gate, struct bpf_object *object);
