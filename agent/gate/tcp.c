// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The TCP part of a gate: an sk_lookup program and its map of addresses, for each namespace. */
#include <inttypes.h>
#include <string.h>

#include "base/auto.h"
#include "gate/gate_private.h"
#include "policy/work_words.h"
#include "sys/rights.h"

#include "gate_tcp.skel.h"

int tcp_gate_preload(struct gate *gate)
{
	struct gate_tcp_bpf *bpf;
	int err;

	if (gate->preloaded_tcp)
		return 0;
	bpf = gate_tcp_bpf__open();
	err = bpf ? gate_state_share(gate, bpf->obj) ?: gate_tcp_bpf__load(bpf) : -errno;
	if (err) {
		gate_tcp_bpf__destroy(bpf);
		return rights_explain_bpf(err, "close the gate");
	}
	gate->preloaded_tcp = bpf;
	return 0;
}

static int tcp_gate_add(struct gate *gate, const struct netns *netns, struct tcp_gate **tcp)
{
	const struct cgroup *group = target_cgroup(gate->target);
	int err = tcp_gate_preload(gate);
	struct gate_tcp_bpf *bpf = gate->preloaded_tcp;

	if (err)
		return err;
	/* The target's own connections have to be recognized before any connection is refused. */
	bpf->links.gate_note_insider =
		bpf_program__attach_cgroup(bpf->progs.gate_note_insider, group->dir_fd);
	if (!bpf->links.gate_note_insider)
		return rights_explain_attach(-errno, group->name);
	gate->preloaded_tcp = NULL;
	vector_append(&gate->tcp, ((struct tcp_gate){ .netns = netns->inode,
						      .lookup_fd = -1,
						      .suspension_fd = -1,
						      .sink_fd = -1,
						      .diag_fd = -1,
						      .bpf = bpf }));
	*tcp = &gate->tcp.items[gate->tcp.count - 1];
	return 0;
}

static struct tcp_gate *tcp_gate_find(const struct gate *gate, __u32 netns)
{
	vector_each(each, &gate->tcp)
		if (each->netns == netns)
			return each;
	return NULL;
}

/* Makes the map hold `wanted`. On success `wanted` gets the old entries, for the caller to free. */
static int gated_addresses_replace(const struct gate *gate, struct tcp_gate *tcp,
				   struct gate_entries *wanted)
{
	int fd = bpf_map__fd(tcp->bpf->maps.gated_addresses);
	struct gate_entries previous = tcp->entries;

	vector_each(entry, &previous) {
		if (gate_entries_find(wanted, &entry->key))
			continue;
		bpf_map_delete_elem(fd, &entry->key);
		gate_say(gate, "%s has no listener any more", endpoint_string(&entry->key.at).text);
	}
	vector_each(entry, wanted) {
		const struct gate_entry *old = gate_entries_find(&previous, &entry->key);

		if (old && !memcmp(&old->address, &entry->address, sizeof(entry->address)))
			continue;
		if (bpf_map_update_elem(fd, &entry->key, &entry->address, BPF_ANY))
			return rights_explain_map(-errno, "gate another port", GATED_ADDRESSES_MAX,
						  "addresses");
		gate_explain_entry(gate, tcp, entry);
	}
	tcp->entries = *wanted;
	*wanted = previous;
	return 0;
}

static int tcp_gate_fit(struct gate *gate, const struct netns *netns, enum gate_state state,
			bool spare_cookies)
{
	AUTO(gate_entries_free) struct gate_entries wanted = {};
	struct tcp_gate *tcp = tcp_gate_find(gate, netns->inode);
	int err = 0;

	gate_entries_plan(&wanted, target_listeners(gate->target), netns->inode, spare_cookies);
	if (netns->inode == gate->home.inode)
		published_plan(gate, &wanted);
	if (!tcp && wanted.count)
		err = tcp_gate_add(gate, netns, &tcp);
	if (!tcp)
		return err;

	vector_each(entry, &wanted) {
		gate->awaits_cookies |= entry->awaits_cookies;
		if (entry->address.sibling_count)
			siblings_add(gate, tcp, entry);
	}
	if (netns->inode != gate->home.inode)
		published_fit(gate, tcp, netns, &wanted);
	if (state == GATE_STATE_HOLDING) {
		err = hold_prepare(tcp, netns->fd);
		hold_keep_vacant(tcp, &wanted);
	}
	return err					 ?:
		       slot_attach(gate, tcp, netns->fd) ?:
		       gated_addresses_replace(gate, tcp, &wanted);
}

int tcp_gates_fit(struct gate *gate, enum gate_state state, bool spare_cookies)
{
	const struct netns *home = NULL;
	int err = 0;

	/* Our own namespace comes last, because it has the others' published ports. */
	vector_each(netns, target_namespaces(gate->target))
		if (netns->inode == gate->home.inode)
			home = netns;
		else
			err = err ?: tcp_gate_fit(gate, netns, state, spare_cookies);
	if (!home && gate->published.count)
		home = &gate->home;
	return err ?: home ? tcp_gate_fit(gate, home, state, spare_cookies) : 0;
}

/* With no agent to open it, a published port has to open when the container's listener goes. */
static int published_pin(const struct tcp_gate *tcp, const char *directory)
{
	int err = 0;

	vector_each(entry, &tcp->entries) {
		if (!entry->address.is_proxied)
			continue;
		entry->address.is_proxied = false;
		if (bpf_map_update_elem(bpf_map__fd(tcp->bpf->maps.gated_addresses), &entry->key,
					&entry->address, BPF_ANY))
			return fail(-errno, "cannot keep port %u gated: %m", entry->key.at.port);
	}
	vector_each(each, &tcp->exemptions)
		if (!err)
			err = pin_create(
				each->link_fd, directory,
				string_format("proxy-%u-%" PRIu64, tcp->netns, each->cgroup_id)
					.text);
	return err;
}

int tcp_gates_pin(const struct gate *gate, const char *directory)
{
	int err = slots_take_over(gate);

	vector_each(tcp, &gate->tcp) {
		int insiders = bpf_link__fd(tcp->bpf->links.gate_note_insider);

		err = err ?: published_pin(tcp, directory);
		if (!err)
			err = pin_create(insiders, directory,
					 string_format("insiders-%u", tcp->netns).text);
		if (!err)
			err = pin_create(tcp->lookup_fd, directory, slot_pin(tcp).text);
	}
	return err;
}

void tcp_gates_free(struct gate *gate)
{
	vector_each(tcp, &gate->tcp) {
		/* Detach in reverse, or the target's own connections would be refused briefly. */
		fd_close(&tcp->lookup_fd);
		fd_close(&tcp->suspension_fd);
		vector_each(exemption, &tcp->exemptions)
			close(exemption->link_fd);
		vector_free(&tcp->exemptions);
		gate_tcp_bpf__destroy(tcp->bpf);
		gate_entries_free(&tcp->entries);
		ids_free(&tcp->siblings_tried);
		fd_close(&tcp->sink_fd);
		fd_close(&tcp->diag_fd);
	}
	vector_free(&gate->tcp);
	gate_tcp_bpf__destroy(gate->preloaded_tcp);
}

int gate_probe_tcp(void)
{
	struct gate_tcp_bpf *bpf = gate_tcp_bpf__open_and_load();
	int err = bpf ? 0 : -errno;

	gate_tcp_bpf__destroy(bpf);
	return err ? rights_explain_load(err, "load the TCP gate") : 0;
}
