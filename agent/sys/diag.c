// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/diag.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/param.h>

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#include "base/auto.h"
#include "base/duration.h"
#include "base/log.h"
#include "sys/netlink.h"
#include "sys/netns.h"

struct diag_request {
	struct nlmsghdr header;
	struct inet_diag_req_v2 body;
};

int diag_open(int netns_fd)
{
	return netns_call(netns_fd, netlink_open, NETLINK_SOCK_DIAG);
}

static struct endpoint id_get(__u8 family, const __be32 *address, __be16 port)
{
	struct endpoint at = endpoint_v4(address[0], ntohs(port));

	if (family == AF_INET6)
		memcpy(at.addr, address, sizeof(at.addr));
	return at;
}

/* Copies as much of the attribute as fits, and leaves `value` as it is if there is none. */
static void attribute_get(struct nlmsghdr *reply, unsigned short type, void *value, size_t size)
{
	struct inet_diag_msg *socket = NLMSG_DATA(reply);
	size_t rest = NLMSG_PAYLOAD(reply, sizeof(*socket));

	for (struct rtattr *each = (void *)(socket + 1); RTA_OK(each, rest);
	     each = RTA_NEXT(each, rest))
		if (each->rta_type == type)
			memcpy(value, RTA_DATA(each), MIN(size, RTA_PAYLOAD(each)));
}

static void listener_collect(struct nlmsghdr *reply, void *listeners)
{
	const struct inet_diag_msg *socket = NLMSG_DATA(reply);
	const struct inet_diag_sockid *id = &socket->id;
	struct found_listener found = { .at = id_get(socket->idiag_family, id->idiag_src,
						     id->idiag_sport) };

	found.ifindex = id->idiag_if;
	found.inode = socket->idiag_inode;
	found.ref.cookie = (__u64)id->idiag_cookie[1] << 32 | id->idiag_cookie[0];
	attribute_get(reply, INET_DIAG_SKV6ONLY, &found.v6_only, sizeof(found.v6_only));
	vector_append((struct listeners *)listeners, (struct listener){ .found = found });
}

static void connection_collect(struct nlmsghdr *reply, void *connections)
{
	const struct inet_diag_msg *socket = NLMSG_DATA(reply);
	const struct inet_diag_sockid *id = &socket->id;
	struct tcp_info info = {};
	struct diag_connection found = {
		.local = id_get(socket->idiag_family, id->idiag_src, id->idiag_sport),
		.peer = id_get(socket->idiag_family, id->idiag_dst, id->idiag_dport),
	};

	attribute_get(reply, INET_DIAG_INFO, &info, sizeof(info));
	attribute_get(reply, INET_DIAG_CGROUP_ID, &found.cgroup_id, sizeof(found.cgroup_id));
	found.heard_ago_ns = info.tcpi_last_data_recv * MS_NS;
	found.awaits_reply =
		info.tcpi_data_segs_in &&
		(!info.tcpi_data_segs_out || info.tcpi_last_data_recv < info.tcpi_last_data_sent);
	found.is_handshake = socket->idiag_state == BPF_TCP_SYN_RECV;
	found.is_accepted = socket->idiag_inode;
	/* The peer's FIN counts as a byte until it is read. */
	found.unread_bytes = socket->idiag_rqueue -
			     (socket->idiag_rqueue && socket->idiag_state == BPF_TCP_CLOSE_WAIT);
	found.unsent_bytes = info.tcpi_notsent_bytes;
	vector_append((struct diag_connections *)connections, found);
}

#define STATE(name) (1U << BPF_TCP_##name)

/* Port 0 stands for any. */
static int sockets_list(int diag_fd, unsigned int states, uint16_t port,
			void (*collect)(struct nlmsghdr *, void *), void *found)
{
	struct diag_request request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0 },
		{ .sdiag_family = AF_INET,
		  .sdiag_protocol = IPPROTO_TCP,
		  .idiag_ext = states == STATE(LISTEN) ? 0 : 1 << (INET_DIAG_INFO - 1),
		  .idiag_states = states,
		  .id.idiag_sport = htons(port) },
	};
	int err = netlink_dump(diag_fd, &request.header, collect, found);

	request.body.sdiag_family = AF_INET6;
	return err ?: netlink_dump(diag_fd, &request.header, collect, found);
}

int diag_list_listeners(int diag_fd, struct listeners *found)
{
	return sockets_list(diag_fd, STATE(LISTEN), 0, listener_collect, found);
}

int diag_list_connections(int diag_fd, struct diag_connections *found)
{
	return sockets_list(diag_fd, STATE(ESTABLISHED), 0, connection_collect, found);
}

int diag_list_clients(int diag_fd, uint16_t port, struct diag_connections *found)
{
	return sockets_list(diag_fd, STATE(SYN_RECV) | STATE(ESTABLISHED) | STATE(CLOSE_WAIT), port,
			    connection_collect, found);
}

static void id_set(__be32 *address, __be16 *port, const struct endpoint *at, bool is_v4)
{
	memcpy(address, is_v4 ? &at->addr[3] : at->addr, is_v4 ? sizeof(__be32) : sizeof(at->addr));
	*port = htons(at->port);
}

static int socket_destroy(int diag_fd, const struct socket_name *name, uint64_t cookie)
{
	bool is_v4 = endpoint_is_v4(&name->local);
	struct diag_request request = {
		{ sizeof(request), SOCK_DESTROY, NLM_F_REQUEST | NLM_F_ACK, 0, 0 },
		{ .sdiag_family = is_v4 ? AF_INET : AF_INET6,
		  .sdiag_protocol = IPPROTO_TCP,
		  .id.idiag_if = name->ifindex,
		  .id.idiag_cookie = { (__u32)cookie, (__u32)(cookie >> 32) } },
	};
	struct inet_diag_sockid *id = &request.body.id;

	id_set(id->idiag_src, &id->idiag_sport, &name->local, is_v4);
	id_set(id->idiag_dst, &id->idiag_dport, &name->peer, is_v4);
	return netlink_dump(diag_fd, &request.header, NULL, NULL);
}

int diag_destroy(int netns_fd, const struct socket_name *name, uint64_t cookie)
{
	AUTO_CLOSE int fd = diag_open(netns_fd);
	int err = fd < 0 ? fd : socket_destroy(fd, name, cookie);

	return err == -ENOENT || err == -ESTALE ? 0 : err;
}

int diag_probe_destroy(void)
{
	struct sock_fprog drop_all = { 1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0) };
	AUTO_CLOSE int victim = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	AUTO_CLOSE int fd = netlink_open(NETLINK_SOCK_DIAG);
	struct socket_name listener = { .peer = endpoint_v4(0, 0) };
	struct sockaddr_in name = {};
	uint64_t cookie = 0;
	int err;

	if (setsockopt(victim, SOL_SOCKET, SO_ATTACH_FILTER, &drop_all, sizeof(drop_all)) ||
	    listen(victim, 1) || getsockname(victim, &name, &(socklen_t){ sizeof(name) }) ||
	    getsockopt(victim, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){ sizeof(cookie) }))
		return fail(-errno, "cannot create a socket with which to test SOCK_DESTROY: %m");
	listener.local = endpoint_v4(0, ntohs(name.sin_port));
	err = socket_destroy(fd, &listener, cookie);
	if (err)
		return fail(err,
			    "--consumer cannot end a worker's waiting fetch on this kernel: %s. "
			    "That needs the "
			    "tcp_diag module and CONFIG_INET_DIAG_DESTROY.",
			    strerror(-err));
	return 0;
}
