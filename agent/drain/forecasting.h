/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Fills in a forecast from the drain of a rehearsal. */
#pragma once

#include "drain/drain.h"
#include "drain/machine.h"
#include "policy/forecast.h"

void forecast_note_sample(struct forecast *forecast, const struct drain *drain);
int forecast_complete(struct forecast *forecast, struct drain *drain);

/* These two are in forecast_signals.c. The first tells where a stop would go from the seal. */
enum drain_state forecast_next_state(const struct drain *drain);
int forecast_signals(struct signal_forecast *signals, struct drain *drain);
