// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A kernel that has uprobe_multi releases pinned links in the background, and side by side. Linux
 * 6.1 does it in the task that unlinks or unmounts. There a link is sent into a Unix socket, and
 * only an asynchronous poll keeps that open: a worker thread ends a cancelled poll.
 */
#include "sys/link_store.h"

#include <bpf/bpf.h>
#include <poll.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/auto.h"
#include "base/memory.h"
#include "base/text.h"

#define POLLS_MAX 512

static int bpffs_make(void)
{
	AUTO_CLOSE int context = fsopen("bpf", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

void link_store_open(struct link_store *store, bool is_multi)
{
	*store = (struct link_store){ .mount_fd = is_multi ? bpffs_make() : -1 };
	if (store->mount_fd < 0 && syscall(SYS_io_setup, POLLS_MAX, &store->polls))
		store->polls = 0;
}

void link_store_close(struct link_store *store)
{
	fd_close(&store->mount_fd);
	if (store->polls)
		syscall(SYS_io_destroy, store->polls);
	store->polls = 0;
}

static struct string pin_path(const struct link_store *store, unsigned long long pin)
{
	return string_format("/proc/self/fd/%d/%llu", store->mount_fd, pin);
}

static unsigned long long pin_make(struct link_store *store, int link_fd)
{
	unsigned long long pin = ++store->pins_made;

	return bpf_obj_pin(link_fd, pin_path(store, pin).text) ? 0 : pin;
}

static bool fd_send(int socket_fd, int sent_fd)
{
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8))) = {};
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	rights->cmsg_len = CMSG_LEN(sizeof(int));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &sent_fd, sizeof(int));
	return sendmsg(socket_fd, &message, MSG_DONTWAIT) == 0;
}

/* A datagram socket has no urgent data and does not hang up, so the poll never completes. */
static struct iocb *poll_make(const struct link_store *store, int link_fd)
{
	struct io_event cancelled[POLLS_MAX];
	struct iocb *poll;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends))
		return NULL;
	/* A cancelled poll takes up room until its result has been read. */
	syscall(SYS_io_getevents, store->polls, 0L, (long)POLLS_MAX, cancelled, NULL);
	poll = NEW(struct iocb);
	poll->aio_lio_opcode = IOCB_CMD_POLL;
	poll->aio_fildes = ends[1];
	poll->aio_buf = POLLPRI;
	if (!fd_send(ends[0], link_fd) || syscall(SYS_io_submit, store->polls, 1L, &poll) != 1) {
		free(poll);
		poll = NULL;
	}
	close(ends[0]);
	close(ends[1]);
	return poll;
}

struct stored_link link_store_keep(struct link_store *store, int link_fd)
{
	struct stored_link link = { .fd = link_fd };

	if (store->mount_fd >= 0)
		link.pin = pin_make(store, link_fd);
	else if (store->polls)
		link.poll = poll_make(store, link_fd);
	if (link.pin || link.poll)
		fd_close(&link.fd);
	return link;
}

void link_store_drop(const struct link_store *store, const struct stored_link *link)
{
	if (link->pin)
		unlink(pin_path(store, link->pin).text);
	else if (link->poll)
		syscall(SYS_io_cancel, store->polls, link->poll, &(struct io_event){});
	else
		close(link->fd);
	free(link->poll);
}
