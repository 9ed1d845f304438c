// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sys/netns.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/address.h"
#include "base/auto.h"
#include "base/text.h"
#include "sys/borrow.h"
#include "sys/netlink.h"

/* /proc/self would show another thread where the main one happens to be visiting. */
#define OWN_NETNS "/proc/thread-self/ns/net"

__u32 netns_inode(int fd)
{
	struct stat info;

	return fd < 0 || fstat(fd, &info) ? 0 : (__u32)info.st_ino;
}

int netns_open_own(void)
{
	return open(OWN_NETNS, O_RDONLY | O_CLOEXEC);
}

__u32 netns_own_inode(void)
{
	AUTO_CLOSE int fd = netns_open_own();

	return netns_inode(fd);
}

static int netns_open_by_socket(const struct found_netns *found)
{
	AUTO_CLOSE int socket = socket_borrow(&found->socket);

	return socket < 0 ? -1 : ioctl(socket, SIOCGSKNS);
}

int netns_open(const struct found_netns *found)
{
	AUTO_CLOSE int fd = netns_open_own();

	if (netns_inode(fd) != found->inode) {
		fd_close(&fd);
		fd = open(string_format("/proc/%u/ns/net", found->socket.pid).text,
			  O_RDONLY | O_CLOEXEC);
	}
	if (netns_inode(fd) != found->inode) {
		fd_close(&fd);
		fd = netns_open_by_socket(found);
	}
	if (fd < 0 && errno == EPERM)
		return fail(-EPERM,
			    "cannot open the network namespace of process %u: missing "
			    "CAP_SYS_PTRACE. Run as root.",
			    found->socket.pid);
	return netns_inode(fd) == found->inode ? fd_take(&fd) : -ESRCH;
}

int netns_enter(struct netns_visit *visit, int netns_fd)
{
	AUTO_CLOSE int home = netns_open_own();

	if (home >= 0 && netns_inode(home) == netns_inode(netns_fd))
		return 0;
	if (home < 0 || setns(netns_fd, CLONE_NEWNET))
		return fail(-errno, "cannot enter the service's network namespace: %m. "
				    "That takes CAP_SYS_ADMIN: run as root, or grant it.");
	*visit = (struct netns_visit){ true, fd_take(&home) };
	return 0;
}

void netns_leave(struct netns_visit *visit)
{
	if (!visit->is_away)
		return;
	/* Going on would act on the wrong network. Exiting is safe, as it opens our gates. */
	if (setns(visit->home_fd, CLONE_NEWNET)) {
		log_error("cannot return to ebbtide's own network namespace: %m");
		_exit(EXIT_FAILURE);
	}
	fd_close(&visit->home_fd);
	visit->is_away = false;
}

int netns_call(int netns_fd, int (*create)(int argument), int argument)
{
	AUTO(netns_leave) struct netns_visit visit = {};
	int err = netns_enter(&visit, netns_fd), created;

	if (err)
		return err;
	created = create(argument);
	return created < 0 ? fail(created, "cannot work in the service's network namespace: %m") :
			     created;
}

/* The request and the reply of RTM_GETNSID both have one 32-bit attribute. */
struct nsid_message {
	struct nlmsghdr header;
	struct rtgenmsg body;
	struct rtattr attribute __attribute__((aligned(NLMSG_ALIGNTO)));
	__s32 value;
};

static void nsid_take(struct nlmsghdr *reply, void *id)
{
	const struct nsid_message *message = (const void *)reply;

	if (reply->nlmsg_len >= sizeof(*message) && message->attribute.rta_type == NETNSA_NSID)
		*(int *)id = message->value;
}

bool netns_is_linked(int netns_fd)
{
	AUTO_CLOSE int fd = netlink_open(NETLINK_ROUTE);
	struct nsid_message request = {
		.header = { sizeof(request), RTM_GETNSID, NLM_F_REQUEST | NLM_F_ACK, 0, 0 },
		.attribute = { RTA_LENGTH(sizeof(request.value)), NETNSA_FD },
		.value = netns_fd,
	};
	int id = NETNSA_NSID_NOT_ASSIGNED;

	return !netlink_dump(fd, &request.header, nsid_take, &id) && id >= 0;
}

bool netns_has_address(int netns_fd, const struct endpoint *at)
{
	AUTO(netns_leave) struct netns_visit visit = {};
	struct endpoint own;
	struct ifaddrs *all;
	bool has = false;

	if (netns_enter(&visit, netns_fd) || getifaddrs(&all))
		return false;
	for (const struct ifaddrs *each = all; each; each = each->ifa_next)
		has |= each->ifa_addr && address_to_endpoint(each->ifa_addr, &own) &&
		       !endpoint_is_loopback(&own) && !memcmp(own.addr, at->addr, sizeof(own.addr));
	freeifaddrs(all);
	return has;
}
