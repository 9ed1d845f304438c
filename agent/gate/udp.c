// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The UDP part of a gate, for each namespace where the target may have UDP clients. An open gate
 * needs it too, to see datagrams arrive.
 */
#include <string.h>

#include "base/auto.h"
#include "base/duration.h"
#include "gate/gate_private.h"

#include "gate_udp.skel.h"

static const struct udp_sockets *sockets_of(const struct gate *gate)
{
	return &target_findings(gate->target)->udp_sockets;
}

static bool netns_has_clients(const struct gate *gate, __u32 netns)
{
	vector_each(socket, sockets_of(gate))
		if (socket->netns == netns && udp_may_have_clients(socket))
			return true;
	return false;
}

/* One socket that must stay open keeps its whole port open. */
static struct udp_port port_plan(const struct gate *gate, const struct found_udp *first)
{
	/* Nobody sends a sink's datagrams again, so it gets them for as long as it has to run. */
	struct udp_port port = {
		.ref = first->ref,
		.is_named = first->is_named,
		.has_own_port = first->has_own_port,
		.may_refuse = true,
		.spares_sinks = snapshot_requests(target_snapshot(gate->target)) > 0,
	};

	vector_each(socket, sockets_of(gate))
		if (socket->netns == first->netns && socket->local.port == first->local.port &&
		    udp_may_have_clients(socket) &&
		    !udp_may_refuse(sockets_of(gate), socket, target_rules(gate->target)))
			port.may_refuse = false;
	return port;
}

/* A port that does not fit in the map is neither followed nor refused. */
static void ports_replace(const struct gate *gate, struct udp_gate *udp, bool is_lasting)
{
	int fd = bpf_map__fd(udp->bpf->maps.ports);
	struct ids wanted = {};

	vector_each(socket, sockets_of(gate)) {
		struct udp_port port;

		if (wanted.count == GATED_ADDRESSES_MAX)
			break;
		if (socket->netns != udp->netns || !udp_may_have_clients(socket) ||
		    ids_contain(&wanted, socket->local.port))
			continue;
		port = port_plan(gate, socket);
		port.spares_sinks &= !is_lasting;
		if (!bpf_map_update_elem(fd, &socket->local.port, &port, BPF_ANY))
			vector_append(&wanted, socket->local.port);
	}
	vector_each(port, &udp->ports)
		if (!ids_contain(&wanted, *port))
			bpf_map_delete_elem(fd, &(__u32){ *port });
	ids_free(&udp->ports);
	udp->ports = wanted;
}

static int udp_gate_attach(const struct gate *gate, struct udp_gate *udp)
{
	int cgroup_fd = target_cgroup(gate->target)->dir_fd, program_fd, err;

	udp->bpf = gate_udp_bpf__open();
	if (!udp->bpf)
		return -errno;
	err = gate_state_share(gate, udp->bpf->obj) ?: gate_udp_bpf__load(udp->bpf);
	if (err)
		return err;
	ports_replace(gate, udp, false);
	program_fd = bpf_program__fd(udp->bpf->progs.gate_udp_follow);
	/* Egress comes first, or a request could be seen whose answer is not. */
	udp->egress_fd = bpf_link_create(program_fd, cgroup_fd, BPF_CGROUP_INET_EGRESS, NULL);
	if (udp->egress_fd < 0)
		return udp->egress_fd;
	udp->ingress_fd = bpf_link_create(program_fd, cgroup_fd, BPF_CGROUP_INET_INGRESS, NULL);
	udp->attached_ns = clock_now_ns();
	return udp->ingress_fd < 0 ? udp->ingress_fd : 0;
}

static struct udp_gate *udp_gate_get(struct gate *gate, __u32 netns)
{
	struct udp_gate added = {
		.netns = netns, .egress_fd = -1, .ingress_fd = -1, .lookup_fd = -1
	};

	vector_each(each, &gate->udp)
		if (each->netns == netns)
			return each;
	if (!netns_has_clients(gate, netns))
		return NULL;
	added.error = udp_gate_attach(gate, &added);
	if (!added.error)
		gate_say(gate, "attached the programs that cover its UDP ports");
	vector_append(&gate->udp, added);
	return &gate->udp.items[gate->udp.count - 1];
}

static int udp_gate_close(struct udp_gate *udp, int netns_fd)
{
	if (udp->lookup_fd < 0)
		udp->lookup_fd = bpf_link_create(bpf_program__fd(udp->bpf->progs.gate_udp_lookup),
						 netns_fd, BPF_SK_LOOKUP, NULL);
	return udp->lookup_fd < 0 ? udp->lookup_fd : 0;
}

void udp_gates_fit(struct gate *gate, bool closed)
{
	vector_each(netns, target_namespaces(gate->target)) {
		struct udp_gate *udp = udp_gate_get(gate, netns->inode);
		int err;

		if (!udp)
			continue;
		udp->is_closed = closed;
		if (!udp->error && !target_snapshot(gate->target)->incomplete)
			ports_replace(gate, udp, false);
		err = udp->error ?: closed ? udp_gate_close(udp, netns->fd) : 0;
		if (err)
			gate->leak = string_format(
				"UDP ports stay open, as their gate cannot be attached: %s",
				err == -E2BIG ?
					"the network namespace has no slot left for another; "
					"`ebbtide resume` frees those of suspended services" :
					strerror(-err));
	}
}

static void exchanges_read(const struct udp_gate *udp, struct udp_exchanges *exchanges)
{
	AUTO_FREE struct udp_flow_key *keys = must(malloc(UDP_FLOWS_MAX * sizeof(*keys)));
	AUTO_FREE struct udp_flow *flows = must(malloc(UDP_FLOWS_MAX * sizeof(*flows)));
	__u32 count = UDP_FLOWS_MAX, cursor;
	int err = bpf_map_lookup_batch(bpf_map__fd(udp->bpf->maps.flows), NULL, &cursor, keys,
				       flows, &count, NULL);

	/* ENOENT says that the whole map has been read. */
	for (__u32 i = 0; (!err || err == -ENOENT) && i < count; i++) {
		struct udp_exchange exchange = { .key = keys[i], .flow = flows[i] };

		if (flows[i].requests != flows[i].answers && !flows[i].is_dns)
			bpf_map_lookup_elem(bpf_map__fd(udp->bpf->maps.addresses), &flows[i].local,
					    &exchange.address);
		vector_append(exchanges, exchange);
	}
}

void gate_count_datagrams(const struct gate *gate, struct snapshot *seen)
{
	vector_each(udp, &gate->udp) {
		struct udp_exchanges exchanges = {};

		if (udp->error)
			continue;
		exchanges_read(udp, &exchanges);
		datagrams_judge(&(struct udp_evidence){ .netns = udp->netns,
							.sockets = sockets_of(gate),
							.exchanges = &exchanges,
							.rules = target_rules(gate->target),
							.config = target_config(gate->target),
							.attached_ns = udp->attached_ns,
							.is_closed = udp->is_closed },
				seen);
		vector_free(&exchanges);
	}
}

static int link_pin(int fd, const char *directory, const char *name, __u32 netns)
{
	return pin_create(fd, directory, string_format("%s-%u", name, netns).text);
}

int udp_gates_pin(const struct gate *gate, const char *directory)
{
	int err = 0;

	vector_each(udp, &gate->udp) {
		if (udp->lookup_fd < 0)
			continue;
		ports_replace(gate, udp, true);
		err = err ?: link_pin(udp->egress_fd, directory, "udp-egress", udp->netns);
		err = err ?: link_pin(udp->ingress_fd, directory, "udp-ingress", udp->netns);
		err = err ?: link_pin(udp->lookup_fd, directory, "udp", udp->netns);
	}
	return err;
}

void udp_gates_free(struct gate *gate)
{
	vector_each(udp, &gate->udp) {
		fd_close(&udp->lookup_fd);
		fd_close(&udp->ingress_fd);
		fd_close(&udp->egress_fd);
		gate_udp_bpf__destroy(udp->bpf);
		ids_free(&udp->ports);
	}
	vector_free(&gate->udp);
}
