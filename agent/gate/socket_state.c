// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gate/socket_state.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

bool socket_state_read(struct socket_state *state, const struct target *target, int fd)
{
	struct tcp_info info = {};

	if (!target_read_conn(target, fd, &state->conn) ||
	    ioctl(fd, SIOCOUTQ, &state->unacknowledged_bytes) ||
	    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }))
		return false;
	state->received_bytes = info.tcpi_bytes_received;
	state->unsent_bytes = info.tcpi_notsent_bytes;
	return true;
}
