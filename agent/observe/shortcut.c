// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Tells the shortcut, which stands in front of the packet program, whose packets may take it. */
#include <bpf/bpf.h>
#include <sys/mman.h>

#include "observe/target_private.h"

#define SLOTS_BYTES (SHORTCUT_SLOTS * sizeof(struct shortcut_slot))

void shortcut_leave_out(struct tracker_bpf *tracker)
{
	bpf_program__set_autoload(tracker->progs.shortcut, false);
	bpf_program__set_autoload(tracker->progs.early, false);
	bpf_map__set_autocreate(tracker->maps.packet_programs, false);
	bpf_map__set_autocreate(tracker->maps.early_requests, false);
	bpf_map__set_autocreate(tracker->maps.shortcut_slots, false);
	bpf_map__set_autocreate(tracker->maps.scratches, false);
}

static int packet_program_set(const struct tracker_bpf *tracker, __u32 index,
			      const struct bpf_program *program)
{
	int fd = bpf_program__fd(program);

	return bpf_map_update_elem(bpf_map__fd(tracker->maps.packet_programs), &index, &fd,
				   BPF_ANY);
}

int shortcut_start(struct observer *observer)
{
	const struct tracker_bpf *tracker = observer->tracker;
	void *slots;

	if (!bpf_program__autoload(tracker->progs.shortcut))
		return 0;
	if (packet_program_set(tracker, PACKET_PROGRAM_FOLLOW, tracker->progs.follow) ||
	    packet_program_set(tracker, PACKET_PROGRAM_EARLY, tracker->progs.early))
		return -errno;
	slots = mmap(NULL, SLOTS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
		     bpf_map__fd(tracker->maps.shortcut_slots), 0);
	if (slots == MAP_FAILED)
		return -errno;
	observer->shortcut_slots = slots;
	return 0;
}

void shortcut_stop(struct observer *observer)
{
	if (observer->shortcut_slots)
		munmap(observer->shortcut_slots, SLOTS_BYTES);
}

void shortcut_claim(struct target *target)
{
	struct shortcut_slot *slots = target->observer->shortcut_slots;

	for (__u32 probe = 0; slots && !target->shortcut && probe < SHORTCUT_PROBES; probe++) {
		struct shortcut_slot *slot = &slots[shortcut_slot_index(target->group.id, probe)];

		if (slot->target)
			continue;
		*slot = (struct shortcut_slot){ .target = target->group.id };
		target->shortcut = slot;
	}
}

static void drains_note(const struct observer *observer, const struct target *gone)
{
	bool is_any = false;

	if (!observer->shortcut_slots)
		return;
	vector_each(target, &observer->targets)
		is_any |= *target != gone && (*target)->config.draining;
	observer->tracker->bss->some_target_is_drained = is_any;
}

void shortcut_close(const struct target *target)
{
	if (target->observer->shortcut_slots)
		target->observer->tracker->bss->some_target_is_drained = true;
	if (target->shortcut)
		__atomic_store_n(&target->shortcut->is_open, false, __ATOMIC_SEQ_CST);
}

void shortcut_reopen(const struct target *target)
{
	const struct target_config *config = &target->config;

	drains_note(target->observer, NULL);
	if (!target->shortcut || config->draining || config->announces || config->hold_syns ||
	    config->tls_since_ns || target->rules.port_count || target->rules.peer_count)
		return;
	target->shortcut->rules = shortcut_rules_from(&target->rules);
	__atomic_store_n(&target->shortcut->is_open, true, __ATOMIC_RELEASE);
}

void shortcut_release(struct target *target)
{
	shortcut_close(target);
	if (target->shortcut)
		target->shortcut->target = 0;
	target->shortcut = NULL;
	drains_note(target->observer, target);
}

void shortcut_add_counters(const struct target *target, struct target_counters *counters)
{
	const volatile struct shortcut_slot *slot = target->shortcut;

	if (!slot)
		return;
	counters->replies += slot->replies;
	if (counters->active_ns < slot->active_ns)
		counters->active_ns = slot->active_ns;
}
