// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gate/goaway.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/auto.h"
#include "base/explain.h"
#include "base/text.h"
#include "sys/borrow.h"
#include "sys/freeze.h"

/* A GOAWAY takes some 20 microseconds. Connections past this limit wait for the next sample. */
#define GOAWAYS_PER_FREEZE_MAX 1024

/* A GOAWAY with NO_ERROR and the highest stream id, so that no stream in transit is refused. */
static const __u8 goaway[] = { 0, 0, 8, 7, 0, 0, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff, 0, 0, 0, 0 };

/* A WebSocket's close frame, with the status 1001: going away. */
static const __u8 close_frame[] = { 0x88, 2, 0x03, 0xe9 };

static __u64 socket_acked_bytes(int fd)
{
	struct tcp_info info = {};

	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	return info.tcpi_bytes_acked;
}

/*
 * Flushes the socket. With Nagle's algorithm, a busy connection nearly always has unsent bytes,
 * which the parser has not seen.
 */
static void socket_flush(int fd)
{
	int nodelay = 1;

	getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &nodelay, &(socklen_t){ sizeof(nodelay) });
	if (!nodelay && !setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)))
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &nodelay, sizeof(nodelay));
}

/* Whether the parser has seen every byte written so far, and the last of them ends a frame. */
static bool socket_is_at_boundary(const struct target *target, int fd, struct conn *conn)
{
	__u64 acked_bytes = socket_acked_bytes(fd);
	int queued_bytes;

	if (ioctl(fd, SIOCOUTQ, &queued_bytes) || socket_acked_bytes(fd) != acked_bytes ||
	    !target_read_conn(target, fd, conn))
		return false;
	return conn->goaway_bytes && conn->goaway_bytes == acked_bytes + queued_bytes;
}

/* With nothing queued, so small a write is taken whole or not at all. */
static void goodbye_write(int fd, const struct conn *conn)
{
	const int flags = MSG_DONTWAIT | MSG_NOSIGNAL;

	if (!conn->pulse.is_websocket)
		send(fd, goaway, sizeof(goaway), flags);
	/* The client's own close frame is stuck behind its message, so it is not awaited. */
	else if (conn->pulse.is_due && send(fd, close_frame, sizeof(close_frame), flags) > 0)
		shutdown(fd, SHUT_RDWR);
}

static int goodbyes_write(const struct target *target, size_t *written)
{
	const struct findings *found = target_findings(target);
	AUTO(freeze_end) struct freeze freeze = {};

	if (cgroup_has_process(target_cgroup(target), getpid()))
		return fail(-EDEADLK,
			    "HTTP/2 clients cannot be told to go away from inside the "
			    "target: run ebbtide outside it, or use `ebbtide run` where it "
			    "can create a cgroup");
	if (!freeze_begin(&freeze, target_cgroup(target)))
		return fail(-EAGAIN,
			    "HTTP/2 clients cannot be told to go away: the cgroup is frozen "
			    "already, or cannot be frozen for a moment");

	for (size_t i = 0; i < found->boundaries.count && i < GOAWAYS_PER_FREEZE_MAX; i++) {
		AUTO_CLOSE int fd = socket_borrow(&found->boundaries.items[i]);
		struct conn conn;

		if (fd < 0 && errno == EPERM)
			return fail(-EPERM, "HTTP/2 clients cannot be told to go away: missing "
					    "CAP_SYS_PTRACE. Run as root.");
		socket_flush(fd);
		if (fd >= 0 && socket_is_at_boundary(target, fd, &conn) && freeze_holds(&freeze)) {
			goodbye_write(fd, &conn);
			(*written)++;
		}
	}
	return 0;
}

int goaway_send(const struct target *target)
{
	size_t written = 0;
	int err = goodbyes_write(target, &written);

	if (!err)
		explain(target_cgroup(target)->name,
			"froze it for a moment, and wrote a GOAWAY or a WebSocket close to %s",
			counted(written, "connection").text);
	return err;
}
