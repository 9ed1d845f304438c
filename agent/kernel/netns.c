// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/netns.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "base/auto.h"
#include "base/text.h"

#define OWN_NETNS "/proc/self/ns/net"

static __u32 netns_inode(int fd)
{
	struct stat info;

	return fd < 0 || fstat(fd, &info) ? 0 : (__u32)info.st_ino;
}

/* Borrowing a socket delays its close and resets its net_cls class, so this is tried last. */
static int netns_open_by_socket(const struct found_netns *found)
{
	AUTO_CLOSE int pidfd = pidfd_open((pid_t)found->pid, 0);
	AUTO_CLOSE int socket = pidfd < 0 ? -1 : pidfd_getfd(pidfd, (int)found->fd, 0);

	return socket < 0 ? -1 : ioctl(socket, SIOCGSKNS);
}

int netns_open(const struct found_netns *found)
{
	AUTO_CLOSE int fd = open(OWN_NETNS, O_RDONLY | O_CLOEXEC);

	if (netns_inode(fd) != found->inode) {
		fd_close(&fd);
		fd = open(phrase("/proc/%u/ns/net", found->pid).text, O_RDONLY | O_CLOEXEC);
	}
	if (netns_inode(fd) != found->inode) {
		fd_close(&fd);
		fd = netns_open_by_socket(found);
	}
	if (fd < 0 && errno == EPERM)
		return fail(-EPERM,
			    "cannot open the network namespace of process %u: missing "
			    "CAP_SYS_PTRACE. Run as root.",
			    found->pid);
	return netns_inode(fd) == found->inode ? fd_take(&fd) : -ESRCH;
}

int netns_create_iterator(int netns_fd, int link_fd)
{
	AUTO_CLOSE int home = open(OWN_NETNS, O_RDONLY | O_CLOEXEC);
	bool away = netns_inode(home) != netns_inode(netns_fd);
	AUTO_CLOSE int iterator = -1;

	if (home < 0 || (away && setns(netns_fd, CLONE_NEWNET)))
		return fail(-errno, "cannot enter the service's network namespace: %m. "
				    "That takes CAP_SYS_ADMIN.");
	iterator = bpf_iter_create(link_fd);
	if (iterator < 0)
		failure_set("cannot iterate over TCP sockets: %m");
	if (away && setns(home, CLONE_NEWNET))
		return fail(-errno, "cannot return to our network namespace: %m");
	return fd_take(&iterator);
}
