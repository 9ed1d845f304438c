/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the TLS probes of all targets share. Only one thread uses a kit. */
#pragma once

#include "abi/tls.h"
#include "base/memory.h"
#include "base/text.h"
#include "observe/background.h"
#include "sys/uretprobe.h"

struct tracker_bpf;

/* Lines for the debug log, which only the loop's thread may write. */
struct notes VECTOR(struct string);

struct probe_kit {
	const struct tracker_bpf *tracker;
	struct tls_programs *programs; /* NULL until a process needs probes */
	int load_error;
	int editor_error;
	bool is_multi; /* probes are uprobe_multi links, and not perf events */
	struct background extras_load;
	_Atomic bool is_closing;
	struct link_store store; /* open while there are `programs` */
	enum uretprobe_safety safety;
	unsigned int processes; /* how many are probed */
	unsigned int announcers; /* how many targets have their clients told to leave */
	unsigned int links;
	unsigned int generations;
	struct notes notes;
};

/* Each loads its programs unless they are loaded, and tries only once. */
int probe_kit_load(struct probe_kit *kit);
int probe_kit_load_editor(struct probe_kit *kit);
void probe_kit_close(struct probe_kit *kit);

/* Counts a target that announces. Once it has ended, none of its threads is traced. */
void probe_kit_begin_announcing(struct probe_kit *kit);
void probe_kit_end_announcing(struct probe_kit *kit);

/* Counts a probed process. The machine-wide tracepoints are attached only while there is one. */
int probe_kit_get(struct probe_kit *kit);
void probe_kit_put(struct probe_kit *kit);

/* A process that only listens leaves half the room to those that hold connections. */
bool probe_kit_has_room(const struct probe_kit *kit, bool holds_connection);

/* Makes the trial on first use. */
enum uretprobe_safety probe_kit_safety(struct probe_kit *kit);

#define probe_kit_note(kit, ...) vector_append(&(kit)->notes, string_format(__VA_ARGS__))
