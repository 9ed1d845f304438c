// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gate/sessions.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "base/auto.h"
#include "base/explain.h"
#include "base/text.h"
#include "gate/socket_state.h"
#include "sys/borrow.h"

/* The parts of a service must reach each other until they exit. */
static bool session_is_from_inside(const struct target *target, const struct found_session *session)
{
	vector_each(out, &target_findings(target)->evidence.outbound)
		if (!memcmp(&out->local, &session->peer, sizeof(out->local)))
			return true;
	return false;
}

static bool socket_is_unchanged(const struct target *target, int fd,
				const struct found_session *session)
{
	struct socket_state now;

	return socket_state_read(&now, target, fd) && now.conn.is_let_go && !now.unsent_bytes &&
	       now.received_bytes == session->received_bytes;
}

/* For a session whose client may go on sending. Both families keep the port in the same place. */
static bool socket_has_peer_port(int fd, const struct found_session *session)
{
	struct sockaddr_in peer = {};

	return !getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) }) &&
	       ntohs(peer.sin_port) == session->peer.port;
}

int sessions_close(const struct target *target)
{
	const struct snapshot *seen = target_snapshot(target);
	bool is_done = !snapshot_requests(seen) && !seen->counts.work[WORK_TRANSACTION];
	size_t closed = 0;

	vector_each(session, &target_findings(target)->sessions) {
		AUTO_CLOSE int fd = -1;

		if ((session->goes_last && !is_done) || session_is_from_inside(target, session))
			continue;
		fd = socket_borrow(&session->through);
		if (fd < 0 && errno == EPERM)
			return fail(-EPERM, "idle sessions cannot be closed: missing "
					    "CAP_SYS_PTRACE. Run as root.");
		if (fd < 0 || !(session->is_one_way ? socket_has_peer_port(fd, session) :
						      socket_is_unchanged(target, fd, session)))
			continue;
		/* After SHUT_RDWR, a request that crosses the FIN is reset and never run. */
		closed += !shutdown(fd, session->is_one_way ? SHUT_WR : SHUT_RDWR);
	}
	if (closed)
		explain(target_cgroup(target)->name, "closed %s between two transactions",
			counted(closed, "session").text);
	return 0;
}
