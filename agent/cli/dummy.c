// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/dummy.h"

#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/auto.h"
#include "base/log.h"

#define CONNECT_TIMEOUT_SECONDS 5
#define BACKLOG 16

static int network_isolate(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	AUTO_CLOSE int fd = -1;

	if (unshare(CLONE_NEWNET))
		return fail(-errno,
			    "cannot create a network namespace: %m. That takes CAP_SYS_ADMIN.");
	fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback))
		return fail(-errno, "cannot bring up a loopback interface: %m");
	return 0;
}

/* Runs in the child. The kernel completes `wanted` with a port or an abstract name. */
static int listen_or_exit(const struct sockaddr *wanted, socklen_t length,
			  struct dummy_address *bound)
{
	int fd = socket(wanted->sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0);

	bound->length = sizeof(bound->name);
	if (fd < 0 || bind(fd, wanted, length) || listen(fd, BACKLOG) ||
	    getsockname(fd, (struct sockaddr *)&bound->name, &bound->length))
		_exit(EXIT_FAILURE);
	return fd;
}

static _Noreturn void dummy_serve(int channel_fd)
{
	struct sockaddr_in tcp = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct pollfd events[] = { { channel_fd, POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct dummy_address addresses[DUMMY_LISTENERS] = {};
	struct sockaddr local = { .sa_family = AF_UNIX };
	char go;

	/* A socket belongs to the cgroup that it was made in, so wait until we have been moved. */
	if (read(channel_fd, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	events[1].fd = listen_or_exit((struct sockaddr *)&tcp, sizeof(tcp), &addresses[DUMMY_TCP]);
	listen_or_exit(&local, sizeof(local.sa_family), &addresses[DUMMY_UNIX]);
	if (write(channel_fd, addresses, sizeof(addresses)) < 0)
		_exit(EXIT_FAILURE);
	while (poll(events, ARRAY_SIZE(events), -1) > 0 && !events[0].revents)
		(void)accept(events[1].fd, NULL, NULL);
	_exit(EXIT_SUCCESS);
}

static int dummy_fork(struct dummy *dummy)
{
	int ends[2], err;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(-errno, "cannot make a socket pair: %m");
	pid = fork();
	if (!pid) {
		close(ends[0]);
		dummy_serve(ends[1]);
	}
	err = pid < 0 ? fail(-errno, "cannot start a process: %m") : 0;
	close(ends[1]);
	if (err) {
		close(ends[0]);
		return err;
	}
	dummy->pid = pid;
	dummy->channel_fd = ends[0];
	return 0;
}

int dummy_start(struct dummy *dummy)
{
	AUTO(cgroup_close) struct cgroup own = {};
	int err = network_isolate();

	err = err ?: cgroup_open_by_pid(&own, getpid());
	err = err ?: cgroup_create_child(&dummy->group, &own);
	err = err ?: dummy_fork(dummy);
	err = err ?: cgroup_adopt(&dummy->group, dummy->pid);
	if (err)
		return err;
	if (send(dummy->channel_fd, "", 1, MSG_NOSIGNAL) != 1 ||
	    read(dummy->channel_fd, dummy->addresses, sizeof(dummy->addresses)) <= 0)
		return fail(-EIO, "the dummy service could not listen on a socket");
	return 0;
}

void dummy_stop(struct dummy *dummy)
{
	if (dummy->pid) {
		close(dummy->channel_fd);
		waitpid(dummy->pid, NULL, 0);
	}
	if (dummy->group.path)
		cgroup_remove(&dummy->group);
	cgroup_close(&dummy->group);
	dummy->pid = 0;
}

int dummy_connect(const struct dummy *dummy, enum dummy_listener listener)
{
	const struct dummy_address *address = &dummy->addresses[listener];
	struct timeval timeout = { .tv_sec = CONNECT_TIMEOUT_SECONDS };
	AUTO_CLOSE int fd = socket(address->name.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    connect(fd, (const struct sockaddr *)&address->name, address->length))
		return errno == EINPROGRESS ? -ETIMEDOUT : -errno;
	return fd_take(&fd);
}
