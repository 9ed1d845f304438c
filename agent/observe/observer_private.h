/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the files of this folder that use the loaded programs and maps. */
#pragma once

#include "abi/rules.h"
#include "abi/shortcut.h"
#include "abi/target.h"
#include "base/memory.h"
#include "observe/background.h"
#include "observe/core_types.h"
#include "observe/detacher.h"
#include "observe/observer.h"

#include "scan.skel.h"
#include "tracker.skel.h"

struct observer {
	struct scan_bpf *bpf;
	struct tracker_bpf *tracker; /* NULL for OBSERVER_SAMPLES */
	struct background tracker_load; /* loads `tracker` and the core parsers */
	struct core_types types; /* open until tracker_load has ended */
	struct background extras_load; /* loads the other parsers, after tracker_load */
	_Atomic bool is_closing; /* tells the loading threads to give up */
	_Atomic bool has_all_parsers;
	bool has_warned; /* that extras_load has failed */
	struct shortcut_slot *shortcut_slots; /* NULL unless the shortcut is loaded */
	struct prober *prober; /* NULL until a target has use for it */
	struct VECTOR(struct target *) targets;
	uint64_t owners_expired_in; /* the number of the last sample that expired socket owners */
	uint64_t sweep_due_ns; /* for the map of outbound sessions */

	/* Attachments that targets share. Each is counted, and goes with its last user. */
	struct VECTOR(struct cgroup_link *) cgroup_links;
	struct VECTOR(struct tc_link *) tc_links;
	struct detacher detacher;
	unsigned int writes_users; /* targets that trace writes */
};

/* Returns once the packet programs are loaded. */
int observer_await_tracker(struct observer *observer);

/* shortcut.c. The first comes before the tracker is loaded, and the second after. */
void shortcut_leave_out(struct tracker_bpf *tracker);
int shortcut_start(struct observer *observer);
void shortcut_stop(struct observer *observer);

/* Warns, once, if a parser has failed to load in the background. */
void observer_warn_of_parsers(struct observer *observer);
