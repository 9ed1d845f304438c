/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A resident agent keeps one gate whose TCP programs are loaded and attached to nothing, so that a
 * stop does not wait for the verifier. Gates cannot share programs instead: sk_lookup cannot tell
 * which namespace it runs in, and a suspension's programs and maps outlive the agent.
 */
#pragma once

#include "gate/gate.h"

/* Such a gate is kept between these two calls. If none can be loaded, drains load their own. */
void preloaded_gate_keep(void);
void preloaded_gate_drop(void);

/* Returns an open gate, as gate_new() makes one, or NULL if none is kept. */
struct gate *preloaded_gate_take(const struct target *target);

/* Loads the next one in the background. Call it once the gate that was taken has closed. */
void preloaded_gate_replace(void);
