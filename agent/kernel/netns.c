// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/netns.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/auto.h"
#include "base/text.h"
#include "kernel/borrow.h"

#define OWN_NETNS "/proc/self/ns/net"

static __u32 netns_inode(int fd)
{
	struct stat info;

	return fd < 0 || fstat(fd, &info) ? 0 : (__u32)info.st_ino;
}

static int netns_open_by_socket(const struct found_netns *found)
{
	AUTO_CLOSE int socket = socket_borrow(&found->socket);

	return socket < 0 ? -1 : ioctl(socket, SIOCGSKNS);
}

int netns_open(const struct found_netns *found)
{
	AUTO_CLOSE int fd = open(OWN_NETNS, O_RDONLY | O_CLOEXEC);

	if (netns_inode(fd) != found->inode) {
		fd_close(&fd);
		fd = open(phrase("/proc/%u/ns/net", found->socket.pid).text, O_RDONLY | O_CLOEXEC);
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

int netns_call(int netns_fd, int (*create)(int argument), int argument)
{
	AUTO_CLOSE int home = open(OWN_NETNS, O_RDONLY | O_CLOEXEC);
	bool away = netns_inode(home) != netns_inode(netns_fd);
	AUTO_CLOSE int created = -1;

	if (home < 0 || (away && setns(netns_fd, CLONE_NEWNET)))
		return fail(-errno, "cannot enter the service's network namespace: %m. "
				    "That takes CAP_SYS_ADMIN.");
	created = create(argument);
	if (created < 0)
		failure_set("cannot work in the service's network namespace: %m");
	if (away && setns(home, CLONE_NEWNET))
		return fail(-errno, "cannot return to our network namespace: %m");
	return fd_take(&created);
}
