// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/consumer_slot.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/duration.h"
#include "base/log.h"
#include "observe/parsers.h"
#include "observe/target_private.h"
#include "sys/rights.h"

static int conns_fd(const struct target *target)
{
	return bpf_map__fd(target->observer->tracker->maps.consumer_conns);
}

static uint64_t slot_index(const struct target *target, const struct consumer_slot *slot)
{
	return slot - target->observer->tracker->bss->consumer_gates;
}

static bool slot_may_have_conns(const struct consumer_slot *slot)
{
	return slot && (!slot->finds_workers || slot->has_conns);
}

void consumer_slot_select(struct target *target, const struct consumer_slot *slot)
{
	if (target->consumer_slot != slot)
		target->stale_before_ns = clock_now_ns();
	target->consumer_slot = slot;
}

/* One walk of the map serves all targets, since a node may be draining hundreds. */
void consumer_slots_read(const struct observer *observer)
{
	struct target *owners[CONSUMER_GATES_MAX] = {};
	struct consumer_entry entry;
	struct consumer_key key;
	int fd = -1;

	vector_each(each, &observer->targets) {
		struct target *target = *each;

		if (!target_is_sampled(target))
			continue;
		target->jobs.consumer_conns.count = 0;
		target->jobs.finds_workers =
			target->consumer_slot && target->consumer_slot->finds_workers;
		if (!slot_may_have_conns(target->consumer_slot))
			continue;
		owners[slot_index(target, target->consumer_slot)] = target;
		fd = conns_fd(target);
	}
	for (void *after = NULL; fd >= 0 && !bpf_map_get_next_key(fd, after, &key); after = &key) {
		entry.cookie = key.cookie;
		if (owners[key.slot] && !bpf_map_lookup_elem(fd, &key, &entry.state))
			vector_append(&owners[key.slot]->jobs.consumer_conns, entry);
	}
}

void consumer_slot_forget(const struct target *target, const struct consumer_slot *slot,
			  uint64_t cookie)
{
	bpf_map_delete_elem(conns_fd(target),
			    &(struct consumer_key){ cookie, slot_index(target, slot) });
}

static void slot_forget_all(const struct target *target, const struct consumer_slot *slot)
{
	struct ids cookies = {};
	struct consumer_key key;

	for (void *after = NULL; !bpf_map_get_next_key(conns_fd(target), after, &key); after = &key)
		if (key.slot == slot_index(target, slot))
			vector_append(&cookies, key.cookie);
	vector_each(cookie, &cookies)
		consumer_slot_forget(target, slot, *cookie);
	ids_free(&cookies);
}

static int parser_require(const struct tracker_bpf *tracker, __u32 protocol)
{
	__u32 program_id;

	if (!bpf_map_lookup_elem(bpf_map__fd(tracker->maps.parser_programs), &protocol,
				 &program_id))
		return 0;
	return parser_load(packet_source(tracker), protocol);
}

/* The gate needs these at once, and must not wait for the other parsers in the background. */
static int broker_parsers_load(const struct target *target, const struct rules *rules)
{
	const struct tracker_bpf *tracker = target->observer->tracker;
	int err = 0;

	if (!rules->brokers[0].mode && target->found.evidence.outbound.count)
		err = parser_require(tracker, PROTOCOL_REDIS);
	for (size_t i = 0; i < BROKERS_MAX && rules->brokers[i].mode && !err; i++)
		err = parser_require(tracker, rules->brokers[i].protocol);
	return err ? rights_explain_load(err, "load BPF programs") : 0;
}

int consumer_slot_claim(struct consumer_slot **claimed, struct target *target,
			const struct rules *rules)
{
	int err = target_track(target) ?: broker_parsers_load(target, rules);
	struct tracker_bpf__bss *shared;
	struct consumer_slot *slot;
	__u32 index = 0;

	if (err)
		return err;
	shared = target->observer->tracker->bss;
	while (index < CONSUMER_GATES_MAX && shared->consumer_gates[index].target)
		index++;
	if (index == CONSUMER_GATES_MAX)
		return fail(
			-E2BIG,
			"cannot gate more than %d consumers at once: wait for another drain to end",
			CONSUMER_GATES_MAX);

	slot = &shared->consumer_gates[index];
	/* A packet that raced with the slot's last release may have left an entry behind. */
	slot_forget_all(target, slot);
	*slot = (struct consumer_slot){ .state = CONSUMER_GATED, .expires_ns = FOREVER };
	slot->finds_workers = slot->only_watches = !rules->brokers[0].mode;
	memcpy(slot->brokers, rules->brokers, sizeof(slot->brokers));
	__atomic_store_n(&slot->target, target_cgroup(target)->id, __ATOMIC_RELEASE);
	if (index >= shared->consumer_gate_slots)
		shared->consumer_gate_slots = index + 1;
	/* Selected only at its first use, the slot would cost each drain a sample of its own. */
	if (!target->consumer_slot)
		consumer_slot_select(target, slot);
	*claimed = slot;
	return 0;
}

void consumer_slot_release(struct target *target, struct consumer_slot *slot)
{
	struct tracker_bpf__bss *shared = target->observer->tracker->bss;

	slot->target = 0;
	if (target->consumer_slot == slot)
		target->consumer_slot = NULL;
	while (shared->consumer_gate_slots &&
	       !shared->consumer_gates[shared->consumer_gate_slots - 1].target)
		shared->consumer_gate_slots--;
	slot_forget_all(target, slot);
}
