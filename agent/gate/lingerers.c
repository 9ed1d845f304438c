// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gate/lingerers.h"

#include <sys/socket.h>

#include "base/auto.h"
#include "base/explain.h"
#include "base/text.h"
#include "gate/socket_state.h"
#include "sys/borrow.h"

static bool socket_still_lingers(const struct socket_state *now)
{
	return now->conn.lingers && !now->unacknowledged_bytes &&
	       now->received_bytes == now->conn.answered_bytes;
}

int lingerers_close(const struct target *target)
{
	size_t closed = 0;

	vector_each(lingerer, &target_findings(target)->lingerers) {
		AUTO_CLOSE int fd = socket_borrow(lingerer);
		struct socket_state now;

		if (fd < 0 && errno == EPERM)
			return fail(-EPERM, "clients that wait for the server to close cannot be "
					    "let go: missing CAP_SYS_PTRACE. Run as root.");
		/*
		 * After SHUT_RDWR, a request that crosses the FIN is reset and never run. But a
		 * request from before the attach may be a paused upload, which has to be read.
		 */
		if (fd >= 0 && socket_state_read(&now, target, fd) && socket_still_lingers(&now))
			closed += !shutdown(fd, now.conn.request_was_seen ? SHUT_RDWR : SHUT_WR);
	}
	if (closed)
		explain(target_cgroup(target)->name, "closed %s whose client was waiting for that",
			counted(closed, "connection").text);
	return 0;
}
