// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "join/wire.h"

#include <event2/buffer.h>
#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/duration.h"
#include "sys/statedir.h"

#define SOCKET_SUFFIX ".sock"

/* A whole report must fit, however many processes it names, even if nobody is reading yet. */
#define SEND_BUFFER_BYTES (16 << 20)
/* Messages that can be done without may fill this part of that buffer. */
#define SPARE_ROOM_DIVISOR 4

struct wire {
	int fd;
	struct event *readable;
	struct evbuffer *input;
	wire_handler *handler;
	void *context;
};

/* Each call handles one message, since the handler may free the wire. */
static void on_readable(int fd, short what, void *context)
{
	struct wire *wire = context;
	int length = evbuffer_read(wire->input, fd, -1);
	bool hung_up = length == 0 || (length < 0 && errno != EAGAIN);
	AUTO_FREE char *line = evbuffer_readln(wire->input, NULL, EVBUFFER_EOL_LF);
	AUTO_JSON struct json_object *message = line ? json_tokener_parse(line) : NULL;

	(void)what;
	if (line)
		event_active(wire->readable, EV_READ, 0);
	else if (hung_up)
		event_del(wire->readable);
	if (message || (!line && hung_up))
		wire->handler(wire->context, message);
}

static void send_buffer_enlarge(int fd)
{
	int room = SEND_BUFFER_BYTES;

	/* Without CAP_NET_ADMIN, take as much as net.core.wmem_max allows. */
	if (setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room)))
		setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
}

struct wire *wire_new(struct event_base *loop, int fd, wire_handler *handler, void *context)
{
	struct wire *wire = NEW(struct wire);

	send_buffer_enlarge(fd);
	evutil_make_socket_nonblocking(fd);
	*wire = (struct wire){ fd, NULL, must(evbuffer_new()), handler, context };
	wire->readable = must(event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, wire));
	event_add(wire->readable, NULL);
	return wire;
}

int wire_detach(struct wire **wire)
{
	int fd = (*wire)->fd;

	event_free((*wire)->readable);
	evbuffer_free((*wire)->input);
	free(*wire);
	*wire = NULL;
	return fd;
}

void wire_free(struct wire **wire)
{
	if (*wire)
		close(wire_detach(wire));
}

void wire_shut_down(struct wire *wire)
{
	shutdown(wire->fd, SHUT_WR);
}

static bool line_send(int fd, struct json_object *message)
{
	const char *text = json_line(message);
	struct iovec line[] = { { (void *)text, strlen(text) }, { "\n", 1 } };
	struct msghdr packet = { .msg_iov = line, .msg_iovlen = ARRAY_SIZE(line) };

	return sendmsg(fd, &packet, MSG_NOSIGNAL) == (ssize_t)line[0].iov_len + 1;
}

bool wire_send(struct wire *wire, struct json_object *message)
{
	if (line_send(wire->fd, message))
		return true;
	shutdown(wire->fd, SHUT_RDWR);
	return false;
}

static short wire_poll(const struct wire *wire)
{
	struct pollfd socket = { .fd = wire->fd, .events = POLLIN };

	poll(&socket, 1, 0);
	return socket.revents;
}

bool wire_has_input(const struct wire *wire)
{
	return wire_poll(wire) & POLLIN;
}

bool wire_has_hung_up(const struct wire *wire)
{
	return wire_poll(wire) & POLLHUP;
}

bool wire_has_unread_output(const struct wire *wire)
{
	int bytes;

	return !ioctl(wire->fd, SIOCOUTQ, &bytes) && bytes;
}

bool wire_has_room_to_spare(const struct wire *wire)
{
	int queued_bytes, room_bytes;

	return !ioctl(wire->fd, SIOCOUTQ, &queued_bytes) &&
	       !getsockopt(wire->fd, SOL_SOCKET, SO_SNDBUF, &room_bytes,
			   &(socklen_t){ sizeof(room_bytes) }) &&
	       queued_bytes < room_bytes / SPARE_ROOM_DIVISOR;
}

static void buffer_release(struct evbuffer **buffer)
{
	evbuffer_free(*buffer);
}

int wire_call(int fd, struct json_object *message, uint64_t deadline_ns, struct json_object **reply)
{
	AUTO(buffer_release) struct evbuffer *input = must(evbuffer_new());
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	AUTO_FREE char *line = NULL;

	send_buffer_enlarge(fd);
	if (!line_send(fd, message))
		return -EPIPE;
	while (!(line = evbuffer_readln(input, NULL, EVBUFFER_EOL_LF))) {
		int ready =
			poll(&readable, 1, (int)(time_until(deadline_ns, clock_now_ns()) / MS_NS));

		if (!ready)
			return -ETIMEDOUT;
		if (ready > 0 && evbuffer_read(input, fd, -1) <= 0)
			return -EPIPE;
	}
	*reply = json_tokener_parse(line);
	return 0;
}

struct ucred socket_peer(int fd)
{
	struct ucred peer = { .uid = -1 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

struct ucred wire_credentials(const struct wire *wire)
{
	return socket_peer(wire->fd);
}

pid_t wire_peer(const struct wire *wire)
{
	return socket_peer(wire->fd).pid;
}

static struct sockaddr_un wire_address(uint64_t id, const char *suffix)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	memccpy(address.sun_path, statedir_file(id, suffix).text, '\0',
		sizeof(address.sun_path) - 1);
	return address;
}

/* The socket gets its name only once it listens, since one that refuses is taken for a leftover. */
int wire_listen_at(uint64_t id, const char *suffix)
{
	struct sockaddr_un draft = wire_address(id, ".new"), address = wire_address(id, suffix);
	AUTO_CLOSE int fd = -1;

	unlink(draft.sun_path);
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || fchmod(fd, 0600) || bind(fd, (struct sockaddr *)&draft, sizeof(draft)) ||
	    listen(fd, SOMAXCONN) || rename(draft.sun_path, address.sun_path))
		return fail(-errno, "cannot listen on %s: %m", address.sun_path);
	return fd_take(&fd);
}

int wire_connect_to(uint64_t id, const char *suffix)
{
	/* A stopped leader's backlog can fill, and then a blocking connect would never return. */
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = wire_address(id, suffix);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return -errno;
	return fd_take(&fd);
}

int wire_listen(uint64_t cgroup_id)
{
	return wire_listen_at(cgroup_id, SOCKET_SUFFIX);
}

int wire_connect(uint64_t cgroup_id)
{
	return wire_connect_to(cgroup_id, SOCKET_SUFFIX);
}

void wire_unlisten(uint64_t cgroup_id)
{
	unlink(wire_address(cgroup_id, SOCKET_SUFFIX).sun_path);
}
