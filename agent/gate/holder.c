// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The detached process that goes on holding a gate after the agent has exited. */
#include <signal.h>
#include <sys/prctl.h>

#include "base/auto.h"
#include "base/duration.h"
#include "gate/gate_private.h"

#include "gate_tcp.skel.h"

/* This is short compared with the second that a client waits before it sends its SYN again. */
#define SUCCESSOR_POLL_US 10000

/* Stdio is closed too, or a caller that reads our output would wait for the holder. */
static void close_all_but_gate(const struct gate *gate)
{
	AUTO(ids_free) struct ids kept = {};
	unsigned int last = 0;

	vector_each(tcp, &gate->tcp) {
		vector_append(&kept, tcp->sink_fd);
		vector_append(&kept, tcp->diag_fd);
		vector_append(&kept, bpf_map__fd(tcp->bpf->maps.gated_addresses));
		vector_append(&kept, bpf_map__fd(tcp->bpf->maps.sink));
		vector_append(&kept, tcp->lookup_fd);
	}
	vector_each(fd, &kept)
		if ((int)*fd > (int)last)
			last = *fd;
	for (unsigned int fd = 0; fd < last; fd++)
		if (!ids_contain(&kept, fd))
			close((int)fd);
	close_range(last + 1, ~0U, 0);
}

pid_t gate_detach_holder(const struct gate *gate, uint64_t until_ns)
{
	sigset_t none;
	pid_t pid;
	int err;

	if (!gate->holds || !hold_release_served(gate, true) || clock_now_ns() >= until_ns)
		return 0;
	err = slots_take_over(gate);
	if (err)
		return err;
	gate_set_deadline(gate, until_ns);
	pid = fork();
	if (pid)
		return pid < 0 ? fail(-errno, "new connections are not held for a successor: "
					      "cannot start the holder process: %m") :
				 pid;

	setsid();
	prctl(PR_SET_NAME, "ebbtide-holder");
	close_all_but_gate(gate);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	while (clock_now_ns() < until_ns && hold_release_served(gate, true)) {
		hold_release_published(gate);
		usleep(SUCCESSOR_POLL_US);
	}
	_exit(EXIT_SUCCESS);
}
