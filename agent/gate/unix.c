// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The Unix part of a gate: one fmod_ret program, and a map of the listeners' inodes. */
#include <malloc.h>
#include <string.h>

#include "gate/gate_private.h"
#include "sys/rights.h"

#include "gate_unix.skel.h"

/* The kernel's own code for "not supported", which libc has no text for. */
#define ENOTSUPP 524

static struct string unix_gate_explain(int error)
{
	return string_format(
		"Unix sockets stay open, because this kernel will not run a BPF program "
		"on security_unix_stream_connect (%s)",
		error == -ENOTSUPP ?
			"it lacks ftrace's direct calls, as arm64 does before Linux 6.4" :
			strerror(-error));
}

static int unix_gate_attach(struct gate *gate)
{
	struct gate_unix_bpf *bpf = gate_unix_bpf__open();
	int err;

	if (!bpf)
		return -errno;
	bpf->rodata->target = target_cgroup(gate->target)->id;
	err = gate_state_share(gate, bpf->obj);
	err = err ?: gate_unix_bpf__load(bpf);
	err = err ?: gate_unix_bpf__attach(bpf);
	/* Loading parsed the kernel's BTF, which took several megabytes. */
	malloc_trim(0);
	if (err) {
		gate_unix_bpf__destroy(bpf);
		return err;
	}
	gate->unix_gate.bpf = bpf;
	gate_say(gate, "attached the program that covers its Unix listeners");
	return 0;
}

void unix_gate_fit(struct gate *gate)
{
	struct unix_gate *unix_gate = &gate->unix_gate;

	vector_each(listener, target_listeners(gate->target)) {
		__u64 inode = listener->found.inode;

		if (!listener->found.is_unix)
			continue;
		if (gate->spares_inherited && listener->found.ref.holder.start_ns) {
			gate->leak = string_format(
				"an inherited Unix socket stays open, since its connections "
				"cannot be held: --gate refuse closes it");
			continue;
		}
		if (!unix_gate->bpf && !unix_gate->error)
			unix_gate->error = unix_gate_attach(gate);
		if (!unix_gate->bpf) {
			gate->leak = unix_gate_explain(unix_gate->error);
		} else if (bpf_map_update_elem(bpf_map__fd(unix_gate->bpf->maps.gated_addresses),
					       &inode, &listener->found.ref.holder, BPF_ANY)) {
			gate->leak = string_format("some Unix sockets stay open, as only %d Unix "
						   "listeners can be gated",
						   GATED_ADDRESSES_MAX);
		}
	}
}

uint64_t gate_arrival_ns(const struct gate *gate)
{
	return gate->unix_gate.bpf ? gate->unix_gate.bpf->bss->arrived_ns : 0;
}

int unix_gate_pin(const struct gate *gate, const char *directory)
{
	const struct gate_unix_bpf *bpf = gate->unix_gate.bpf;

	return bpf ? pin_create(bpf_link__fd(bpf->links.gate_refuse_unix), directory, "unix") : 0;
}

void unix_gate_free(struct gate *gate)
{
	gate_unix_bpf__destroy(gate->unix_gate.bpf);
}

struct string gate_foresee_unix_leak(void)
{
	struct gate_unix_bpf *bpf = gate_unix_bpf__open_and_load();
	struct string leak = bpf ? (struct string){} : unix_gate_explain(-errno);

	gate_unix_bpf__destroy(bpf);
	return leak;
}

int gate_probe_unix(void)
{
	struct gate_unix_bpf *bpf = gate_unix_bpf__open_and_load();
	int err = bpf ? gate_unix_bpf__attach(bpf) : -errno;

	gate_unix_bpf__destroy(bpf);
	if (err && rights_read_obstacle())
		return rights_explain_load(err, "load the Unix gate");
	return err ? fail(err, "%s", unix_gate_explain(err).text) : 0;
}
