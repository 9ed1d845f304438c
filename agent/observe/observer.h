// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An observer is one loaded copy of the BPF programs. A sample covers many of its targets in one
 * pass, so many drains on one loop cost little more than one.
 */
#pragma once

struct observer;

enum observer_use {
	OBSERVER_SAMPLES, /* loads only the iterators */
	OBSERVER_TRACKS, /* also loads the packet programs and every parser, which is slow */
	OBSERVER_WATCHES, /* also loads the shortcut, which makes tracking cheaper between drains */
	OBSERVER_TRACKS_SOON, /* loads packet programs in the background; target_track() waits */
};

int observer_open(struct observer **opened, enum observer_use use);

/* The observer's targets must have been closed. */
void observer_close(struct observer **observer);
