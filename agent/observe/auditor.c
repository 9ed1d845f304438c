// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/auditor.h"

#include <bpf/bpf.h>
#include <malloc.h>

#include "base/auto.h"
#include "observe/objects.h"
#include "observe/target_private.h"
#include "sys/netns.h"
#include "sys/rights.h"

#include "audit.skel.h"

/* The kernel may add events as fast as we take them. This is more than the ring holds. */
#define EVENTS_PER_READ_MAX 2048

struct auditor {
	struct observer *observer;
	struct audit_bpf *bpf;
	struct ring_buffer *ring;
	audit_event_handler *handler;
	void *context;
	int events_left;
};

static int on_event(void *context, void *event, size_t bytes)
{
	struct auditor *auditor = context;

	(void)bytes;
	auditor->handler(auditor->context, event);
	return --auditor->events_left ? 0 : -EAGAIN;
}

static int programs_load(struct auditor *auditor)
{
	const struct tracker_bpf *tracker = auditor->observer->tracker;
	struct audit_bpf *bpf = auditor->bpf = audit_bpf__open();
	int err, program_fd;

	if (!bpf)
		return -errno;
	bpf->rodata->jiffy_ns = auditor->observer->bpf->rodata->jiffy_ns;
	err = object_share_maps(bpf->obj, tracker->obj) ?: audit_bpf__load(bpf);
	err = err ?: bpf->bss ? audit_bpf__attach(bpf) : -ENOMEM;
	if (err)
		return err;
	auditor->ring =
		ring_buffer__new(bpf_map__fd(bpf->maps.audit_events), on_event, auditor, NULL);
	if (!auditor->ring)
		return -errno;
	program_fd = bpf_program__fd(bpf->progs.audit_close);
	return bpf_map_update_elem(bpf_map__fd(tracker->maps.parser_programs),
				   &(__u32){ AUDIT_PROGRAM }, &program_fd, BPF_ANY);
}

int auditor_open(struct auditor **opened, struct observer *observer, audit_event_handler *handler,
		 void *context)
{
	AUTO(auditor_close) struct auditor *auditor = NEW(struct auditor);
	int err;

	*auditor = (struct auditor){ .observer = observer, .handler = handler, .context = context };
	err = programs_load(auditor);
	/* Give back the memory that parsing the kernel's BTF took. */
	malloc_trim(0);
	if (err)
		return rights_explain_load(err, "load the BPF programs of --audit");
	observer->tracker->bss->has_audit = true;
	*opened = auditor;
	auditor = NULL;
	return 0;
}

void auditor_close(struct auditor **closing)
{
	struct auditor *auditor = *closing;

	if (!auditor)
		return;
	auditor->observer->tracker->bss->has_audit = false;
	ring_buffer__free(auditor->ring);
	audit_bpf__destroy(auditor->bpf);
	free(auditor);
	*closing = NULL;
}

int auditor_fd(const struct auditor *auditor)
{
	return bpf_map__fd(auditor->bpf->maps.audit_events);
}

void auditor_read(struct auditor *auditor)
{
	auditor->events_left = EVENTS_PER_READ_MAX;
	ring_buffer__consume(auditor->ring);
}

int auditor_add(struct auditor *auditor, uint64_t target_id, bool is_pod)
{
	int err = bpf_map_update_elem(bpf_map__fd(auditor->bpf->maps.audited), &target_id,
				      &(__u32){ is_pod }, BPF_ANY);

	return err ? rights_explain_map(err, "audit another cgroup", TARGETS_MAX, "targets") : 0;
}

void auditor_remove(struct auditor *auditor, uint64_t target_id)
{
	bpf_map_delete_elem(bpf_map__fd(auditor->bpf->maps.audited), &target_id);
}

struct audited_part auditor_read_part(const struct auditor *auditor, uint64_t part_id)
{
	struct audited_part part = {};

	bpf_map_lookup_elem(bpf_map__fd(auditor->bpf->maps.parts), &part_id, &part);
	return part;
}

void auditor_forget_part(struct auditor *auditor, uint64_t part_id)
{
	bpf_map_delete_elem(bpf_map__fd(auditor->bpf->maps.parts), &part_id);
}

static int netns_sweep(const struct auditor *auditor, const struct netns *netns)
{
	AUTO_CLOSE int iterator = netns_call(netns->fd, bpf_iter_create,
					     bpf_link__fd(auditor->bpf->links.scan_unsent));
	char nothing;

	if (iterator < 0)
		return iterator;
	/* The kernel pauses a walk after a million objects. */
	while (read(iterator, &nothing, sizeof(nothing)) < 0)
		if (errno != EAGAIN)
			return -errno;
	return 0;
}

int auditor_sweep(struct auditor *auditor, const struct target *target)
{
	int err = 0;

	auditor->bpf->bss->swept_target = target->group.id;
	vector_each(netns, &target->namespaces)
		err = netns_sweep(auditor, netns) ?: err;
	return err;
}
