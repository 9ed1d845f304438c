// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/diag.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>

#include "kernel/netns.h"

static int netlink_open(int protocol)
{
	return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, protocol);
}

int diag_open(int netns_fd)
{
	return netns_call(netns_fd, netlink_open, NETLINK_SOCK_DIAG);
}

static struct listener listener_parse(struct nlmsghdr *reply)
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
	return (struct listener){ .found = found };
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
	struct nlmsghdr replies[32768 / sizeof(struct nlmsghdr)];
	ssize_t length = send(diag_fd, &request, sizeof(request), 0);

	while (length >= 0 && (length = recv(diag_fd, replies, sizeof(replies), 0)) >= 0) {
		for (struct nlmsghdr *reply = replies; NLMSG_OK(reply, length);
		     reply = NLMSG_NEXT(reply, length)) {
			/* Both begin with 0 or a negative errno. */
			if (reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR)
				return *(int *)NLMSG_DATA(reply);
			vector_append(found, listener_parse(reply));
		}
	}
	return -errno;
}

int diag_list_listeners(int diag_fd, struct listeners *found)
{
	return family_list(diag_fd, AF_INET, found) ?: family_list(diag_fd, AF_INET6, found);
}
