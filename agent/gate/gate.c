// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A gate as a whole: a TCP and a UDP part for each network namespace, and one Unix part. */
#include <string.h>

#include "base/auto.h"
#include "base/duration.h"
#include "gate/gate_private.h"
#include "sys/netns.h"

int gate_new(struct gate **made, const struct target *target)
{
	struct gate *gate = NEW(struct gate);
	int err = gate_state_create(gate);

	if (err) {
		free(gate);
		return err;
	}
	gate->target = target;
	gate->home = (struct netns){ .inode = netns_own_inode(), .fd = -1 };
	gate->home_diag_fd = -1;
	err = gate_set_deadline(gate, FOREVER);
	if (err)
		gate_free(&gate);
	*made = gate;
	return err;
}

void gate_free(struct gate **gate)
{
	if (!*gate)
		return;
	if ((*gate)->state != GATE_STATE_OPEN)
		gate_say(*gate, "released by this process");
	tcp_gates_free(*gate);
	udp_gates_free(*gate);
	published_free(*gate);
	unix_gate_free(*gate);
	close((*gate)->state_fd);
	close((*gate)->expiry_fd);
	free(*gate);
	*gate = NULL;
}

int gate_set(struct gate *gate, enum gate_state state, bool spare_cookies)
{
	bool closed = state != GATE_STATE_OPEN;
	/* An incomplete sample may have missed listeners, so what is known of them still stands. */
	bool keeps_tcp = closed && gate->tcp.count && target_snapshot(gate->target)->incomplete;
	int err = 0;

	if (!keeps_tcp)
		gate->leak = (struct string){};
	gate->awaits_cookies &= keeps_tcp;
	gate->holds = state == GATE_STATE_HOLDING;
	if (closed && !keeps_tcp)
		err = tcp_gates_fit(gate, state, spare_cookies);
	if (!err) {
		err = gate_state_set(gate->state_fd, state);
		if (err)
			failure_set("cannot %s the gate: %s", closed ? "close" : "open",
				    strerror(-err));
	}
	if (!err && state != gate->state) {
		gate->state = state;
		gate_explain_state(gate);
	}
	if (err)
		gate->leak = string_format("%s", failure_text());
	udp_gates_fit(gate, closed);

	/*
	 * The Unix part comes last, as it is slow to load. An open gate needs it too, to see
	 * connections arrive.
	 */
	unix_gate_fit(gate);
	if (!closed)
		gate->leak = (struct string){};
	return err;
}

int gate_pin(const struct gate *gate, const char *directory)
{
	int err = gate_set_deadline(gate, FOREVER);

	/* The state is pinned first, so that whatever else gets pinned can be opened again. */
	err = err ?: pin_create(gate->state_fd, directory, STATE_PIN);
	err = err ?: tcp_gates_pin(gate, directory);
	return err ?: udp_gates_pin(gate, directory) ?: unix_gate_pin(gate, directory);
}

void gate_spare_inherited(struct gate *gate, bool spares)
{
	gate->spares_inherited = spares;
}

struct string gate_leak(const struct gate *gate)
{
	return gate->leak;
}

bool gate_awaits_cookies(const struct gate *gate)
{
	return gate->awaits_cookies;
}
