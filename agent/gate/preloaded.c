// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "gate/preloaded.h"

#include "gate/gate_private.h"
#include "observe/background.h"

static struct {
	bool is_kept;
	bool is_taken;
	struct background load;
	struct gate *gate; /* belongs to `load` until that has ended */
} preloaded;

static int gate_load(void *context)
{
	struct gate **gate = context;
	int err = gate_new(gate, NULL) ?: tcp_gate_preload(*gate);

	if (err)
		gate_free(gate);
	return err;
}

void preloaded_gate_keep(void)
{
	preloaded.is_kept = true;
	gate_load(&preloaded.gate);
}

void preloaded_gate_drop(void)
{
	background_end(&preloaded.load);
	gate_free(&preloaded.gate);
	preloaded.is_kept = preloaded.is_taken = false;
}

struct gate *preloaded_gate_take(const struct target *target)
{
	struct gate *gate;

	background_end(&preloaded.load);
	gate = preloaded.gate;
	preloaded.gate = NULL;
	preloaded.is_taken = preloaded.is_kept;
	if (gate)
		gate->target = target;
	return gate;
}

void preloaded_gate_replace(void)
{
	if (preloaded.is_taken)
		background_begin(&preloaded.load, gate_load, &preloaded.gate);
	preloaded.is_taken = false;
}
