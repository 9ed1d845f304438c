// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <string.h>
#include <unistd.h>

#include "kernel/gate_private.h"
#include "kernel/rights.h"

int latch_set(int latch_fd, enum latch state)
{
	__u32 only = 0, value = state;

	return bpf_map_update_elem(latch_fd, &only, &value, BPF_ANY);
}

int gate_new(struct gate **made, const struct watch *watch)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "latch", sizeof(__u32), sizeof(__u32), 1, NULL);

	if (fd < 0)
		return rights_explain_bpf(fd, "create the gate");
	*made = NEW(struct gate);
	(*made)->watch = watch;
	(*made)->latch_fd = fd;
	return 0;
}

void gate_free(struct gate **gate)
{
	if (!*gate)
		return;
	tcp_gates_free(*gate);
	unix_gate_free(*gate);
	close((*gate)->latch_fd);
	free(*gate);
	*gate = NULL;
}

int gate_set(struct gate *gate, enum latch state, bool spare_cookies)
{
	bool closed = state != LATCH_OPEN;
	int err = 0;

	gate->leak = (struct phrase){};
	gate->awaits_cookies = false;
	gate->holds = state == LATCH_HOLDING;
	if (closed)
		err = tcp_gates_fit(gate, state, spare_cookies);
	if (!err) {
		err = latch_set(gate->latch_fd, state);
		if (err)
			failure_set("cannot move the gate: %s", strerror(-err));
	}
	if (err)
		gate->leak = phrase("%s", failure_text());

	/* Last, as it is slow to load. An open gate needs it too, to see arrivals. */
	unix_gate_fit(gate);
	if (!closed)
		gate->leak = (struct phrase){};
	return err;
}

void gate_spare_inherited(struct gate *gate, bool spares)
{
	gate->spares_inherited = spares;
}

struct phrase gate_leak(const struct gate *gate)
{
	return gate->leak;
}

bool gate_awaits_cookies(const struct gate *gate)
{
	return gate->awaits_cookies;
}
