/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lines of JSON over a Unix stream socket, between the callers of one drain. See docs/state.md. */
#pragma once

#include <event2/event.h>
#include <sys/socket.h>

#include "base/json.h"

struct wire;

/* `message` is NULL once the other end has gone. The handler may free the wire. */
typedef void wire_handler(void *context, struct json_object *message);

/* Takes ownership of `fd`. */
struct wire *wire_new(struct event_base *loop, int fd, wire_handler *handler, void *context);
void wire_free(struct wire **wire);

/* Frees the wire without hanging up, and returns its descriptor. */
int wire_detach(struct wire **wire);

/* The other end sees a hangup, but can go on sending. */
void wire_shut_down(struct wire *wire);

/* Never blocks. A failure returns false, and also shows as the other end going away. */
bool wire_send(struct wire *wire, struct json_object *message);

/* These look at the socket, for a process that has just been continued: its timers fire first. */
bool wire_has_input(const struct wire *wire);
bool wire_has_hung_up(const struct wire *wire);

/* Whether the other end has yet to read something that we have sent. */
bool wire_has_unread_output(const struct wire *wire);
/* Whether a message that can be done without would leave room for those that cannot. */
bool wire_has_room_to_spare(const struct wire *wire);

/* Returns the pid of the other end, or 0 if it is outside our PID namespace. */
pid_t wire_peer(const struct wire *wire);
struct ucred wire_credentials(const struct wire *wire);
struct ucred socket_peer(int fd);

/* Sends a message on a socket that has no wire yet, and blocks until the one reply to it. */
int wire_call(int fd, struct json_object *message, uint64_t deadline_ns,
	      struct json_object **reply);

/* These return an fd, for the socket that has this name in the state directory. */
int wire_listen_at(uint64_t id, const char *suffix);
int wire_connect_to(uint64_t id, const char *suffix);

/* These handle the socket on which a target's leader listens. The first two return an fd. */
int wire_listen(uint64_t cgroup_id);
int wire_connect(uint64_t cgroup_id);
void wire_unlisten(uint64_t cgroup_id);
