// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/diag.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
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

static struct endpoint listener_address(const struct inet_diag_msg *listener)
{
	struct endpoint at =
		endpoint_v4(listener->id.idiag_src[0], ntohs(listener->id.idiag_sport));

	if (listener->idiag_family == AF_INET6)
		memcpy(at.addr, listener->id.idiag_src, sizeof(at.addr));
	return at;
}

static int family_list(int diag_fd, __u8 family, struct endpoints *found)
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
			vector_append(found, listener_address(NLMSG_DATA(reply)));
		}
	}
	return -errno;
}

int diag_list_listeners(int diag_fd, struct endpoints *found)
{
	found->count = 0;
	return family_list(diag_fd, AF_INET, found) ?: family_list(diag_fd, AF_INET6, found);
}
