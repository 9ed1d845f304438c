// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/diag.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>

#include "kernel/netlink.h"
#include "kernel/netns.h"

int diag_open(int netns_fd)
{
	return netns_call(netns_fd, netlink_open, NETLINK_SOCK_DIAG);
}

static void listener_take(struct nlmsghdr *reply, void *listeners)
{
	struct inet_diag_msg *socket = NLMSG_DATA(reply);
	const struct inet_diag_sockid *id = &socket->id;
	size_t rest = NLMSG_PAYLOAD(reply, sizeof(*socket));
	struct found_listener found = { .at = endpoint_v4(id->idiag_src[0],
							  ntohs(id->idiag_sport)) };

	found.ref.cookie = (__u64)id->idiag_cookie[1] << 32 | id->idiag_cookie[0];
	if (socket->idiag_family == AF_INET6)
		memcpy(found.at.addr, id->idiag_src, sizeof(found.at.addr));
	for (struct rtattr *each = (void *)(socket + 1); RTA_OK(each, rest);
	     each = RTA_NEXT(each, rest))
		if (each->rta_type == INET_DIAG_SKV6ONLY)
			found.v6_only = *(__u8 *)RTA_DATA(each);
	vector_append((struct listeners *)listeners, (struct listener){ .found = found });
}

static int family_list(int diag_fd, __u8 family, struct listeners *found)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0 },
		{ .sdiag_family = family,
		  .sdiag_protocol = IPPROTO_TCP,
		  .idiag_states = 1 << TCP_LISTEN },
	};

	return netlink_dump(diag_fd, &request.header, listener_take, found);
}

int diag_list_listeners(int diag_fd, struct listeners *found)
{
	return family_list(diag_fd, AF_INET, found) ?: family_list(diag_fd, AF_INET6, found);
}
