/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the audit's programs share: the parts that are audited, and the ring to the agent. */
#pragma once

#include "maps.h"

#include "abi/audit.h"

#define RING_BYTES (256 * 1024)
/* Until the ring is this full, only an exit wakes the agent. */
#define RING_WAKES_BYTES (RING_BYTES / 8)

/* How much of the ring each sort of event may find in use, so that none crowds out an exit. */
enum room {
	ROOM_FOR_DOUBT = RING_BYTES / 4,
	ROOM_FOR_LOSS = RING_BYTES / 2,
	ROOM_FOR_DEATH = RING_BYTES / 4 * 3,
	ROOM_FOR_EXIT = RING_BYTES,
};

/* The value says whether the target is a pod. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TARGETS_MAX);
	__type(key, __u64);
	__type(value, __u32);
} audited SEC(".maps") __weak;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, PARTS_MAX);
	__type(key, __u64);
	__type(value, struct audited_part);
} parts SEC(".maps") __weak;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} audit_events SEC(".maps") __weak;

/* The latest of all parts' stopping_until_ns. It spares an ordinary close the search for its part.
 */
extern __u64 any_stopping_until_ns;

struct part_id {
	__u64 target;
	__u64 part;
};

static __always_inline __u64 cgroup_ancestor_id(struct cgroup *cgrp, int level)
{
	struct cgroup **ancestors = (void *)cgrp + bpf_core_field_offset(struct cgroup, ancestors);
	struct cgroup *ancestor;

	bpf_probe_read_kernel(&ancestor, sizeof(void *), ancestors + level);
	return BPF_CORE_READ(ancestor, kn, id);
}

/* Finds the part that a cgroup is in or under. A global function takes its address as a number. */
__weak __noinline int part_locate(__u64 cgroup_kaddr, struct part_id *id)
{
	struct cgroup *cgrp = (void *)cgroup_kaddr;
	int depth = BPF_CORE_READ(cgrp, level);

	if (!id)
		return false;
	*id = (struct part_id){};
	for (int level = 0; level < TARGET_DEPTH_MAX && level <= depth; level++) {
		__u64 target = cgroup_ancestor_id(cgrp, level);
		const __u32 *is_pod = bpf_map_lookup_elem(&audited, &target);

		if (!is_pod)
			continue;
		id->target = target;
		id->part = *is_pod && level < depth ? cgroup_ancestor_id(cgrp, level + 1) : target;
		return true;
	}
	return false;
}

static __always_inline struct audited_part *part_find(__u64 part)
{
	return bpf_map_lookup_elem(&parts, &part);
}

static __always_inline struct audited_part *part_get(__u64 part)
{
	static const struct audited_part fresh;

	if (!part_find(part))
		bpf_map_update_elem(&parts, &part, &fresh, BPF_NOEXIST);
	return part_find(part);
}

static __always_inline void mark_take(struct loss_mark *mark, const struct audited_part *part)
{
	mark->at_ns = bpf_ktime_get_ns();
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		mark->losses[kind] = part ? part->losses[kind] : 0;
}

/* Returns NULL if there is no room. The counts do not depend on any event but an exit. */
static __always_inline struct audit_event *event_begin(enum audit_event_type type, enum room room,
						       const struct part_id *id,
						       const struct audited_part *part)
{
	struct audit_event *event;

	if (bpf_ringbuf_query(&audit_events, BPF_RB_AVAIL_DATA) >= room)
		return NULL;
	event = bpf_ringbuf_reserve(&audit_events, sizeof(*event), 0);
	if (!event)
		return NULL;
	*event = (struct audit_event){ .target = id->target, .part = id->part, .type = type };
	event->pid = bpf_get_current_task_btf()->tgid;
	mark_take(&event->before, part);
	return event;
}

static __always_inline void event_send(struct audit_event *event)
{
	bool wakes = event->type == AUDIT_EMPTIED ||
		     bpf_ringbuf_query(&audit_events, BPF_RB_AVAIL_DATA) >= RING_WAKES_BYTES;

	bpf_ringbuf_submit(event, wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}
